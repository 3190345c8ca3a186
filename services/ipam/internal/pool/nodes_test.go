package pool_test

import (
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/tools/lab/ec2"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestAddressesSpreadOverZonesAndStayInTheirRegion(t *testing.T) {
	onVendors(t, func(_ *testing.T, s *sim) {
		s.addNode("", s.farRegion, "x")
		for _, zone := range []string{"a", "a", "b", "b", "c"} {
			s.addNode("", s.region, zone)
		}
		p := s.apply("web", &spec{DesiredIps: 3})
		s.run(time.Second)
		p.wantOn(2, 4, 6)
		s.setReady(4, false)
		s.run(time.Second)
		p.wantOn(2, 5, 6)
	})
}

func TestAForeignMachineKeepsItsAddressButADeletedNodeDoesNot(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		ip := s.Reserve(s.region)
		s.AddMachine(99, s.region)
		s.Attach(ip, 99)
		s.addNodes(2, "")
		p := s.apply("web", &spec{Ips: []string{ip}})
		s.run(2 * time.Minute)
		if p.wantProblem(placement.ForeignMachine); len(s.Wire().Calls(wire.Writes)) > 0 {
			t.Fatalf("it made the calls %v", s.Wire().Calls(wire.Writes))
		}
		s.apply("web", &spec{Ips: []string{ip}, TakeFromForeignMachines: true})
		s.run(time.Second)
		p.wantOn(1)

		s.apply("web", &spec{Ips: []string{ip}})
		s.nodes[1].deleted = true
		remove := s.Wire().Inject(wire.Fault{Match: s.assigns, Status: 500})
		s.run(time.Minute)
		s.restart()
		remove()
		s.run(time.Second)
		p.wantOn(2)
	})
}

func TestAnElasticIPThatNoListingShowsYetIsNotDisplaced(t *testing.T) {
	on(t, vendors[1], func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 3)
		theirs := s.Reserve(s.region)
		s.Attach(theirs, 2)
		s.setReady(1, false)
		s.run(time.Second)
		if p.wantOn(3); s.Holders()[theirs] != 2 {
			t.Error("the other address was displaced")
		}
	})
}

func TestLaggingReadsNeitherDoubleAnAddressNorMoveItTwice(t *testing.T) {
	on(t, vendors[1], func(t *testing.T, s *sim) {
		s.AddressCloud.(*ec2.Cloud).SetLag(8 * time.Second)
		s.addNodes(3, "")
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Apply: true})
		p := s.apply("web", &spec{DesiredIps: 2})
		for range 10 {
			s.run(3 * time.Second)
			s.restart()
		}
		p.wantOn(1, 2)
		if s.wantAddresses(2); len(s.Wire().Calls(s.assigns)) != 2 {
			t.Errorf("it took %v", s.Wire().Calls(wire.Writes))
		}
	})
}

func TestAPoolSeesANodeFreedOnAnotherReplica(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		s.addNodes(1, "shared")
		first := s.apply("first", &spec{DesiredIps: 1})
		s.run(time.Second)
		second := s.apply("second", &spec{DesiredIps: 1})
		second.replica = 1
		s.run(time.Second)
		second.wantProblem(placement.NotEnoughNodes)
		s.addNodes(1, "own")
		s.apply("second", &spec{DesiredIps: 1, Match: &v1alpha1.Match{NodeLabel: "shared"}}).pass()
		s.apply("first", &spec{DesiredIps: 1, Match: &v1alpha1.Match{NodeLabel: "own"}})
		s.run(time.Second)
		first.wantOn(2)
		second.wantOn(1)
	})
}
