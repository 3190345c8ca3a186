package pool_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

const persons = "192.0.2.200"

// putInProject makes an idle address in the first pool's project, as a person can.
func (s *sim) putInProject(ip string) {
	lab := s.AddressCloud.(*digitalocean.Cloud)
	lab.PutReservedIP(digitalocean.ReservedIP{IP: ip, Region: s.region, Project: lab.Projects()[0]})
}

func (s *sim) wantIdle(ip string) {
	s.t.Helper()
	if machine, there := s.Holders()[ip]; !there || machine != 0 {
		s.t.Fatalf("%s was taken or released: the account has %v", ip, s.Holders())
	}
}

func TestAPersonsAddressIsNotTakenForTheTwinOfARepeatedCall(t *testing.T) {
	for _, policy := range []string{"Retain", "Delete"} {
		on(t, digitalOcean, func(t *testing.T, s *sim) {
			s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
			p := s.settled(&spec{DesiredIps: 1, DeletionPolicy: policy}, 2)
			s.putInProject(persons)
			s.run(2 * time.Hour)
			s.wantIdle(persons)
			if p.wantProblem(placement.AmbiguousAllocation); !strings.Contains(p.problem.Message, persons) {
				t.Errorf("the problem is %v", p.problem)
			}
		})
	}
}

func TestADoubtDoesNotExpireWithTheRecordOfTheCall(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		theirs := s.Reserve(s.region)
		s.addNodes(1, "")
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
		p := s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete"})
		p.pass()
		s.putInProject(theirs)
		s.run(3 * time.Hour)
		s.wantIdle(theirs)
		p.delete()
		s.run(time.Minute)
		s.wantIdle(theirs)
	})
}

func TestGrowingDoesNotAdoptWhatAPersonPutInTheProject(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 2)
		s.putInProject(persons)
		s.apply("web", &spec{DesiredIps: 2})
		s.run(time.Minute)
		s.wantIdle(persons)
		p.wantProblem(placement.AmbiguousAllocation)
	})
}

func TestListingAnAddressNeverMakesItKeelsonsToRelease(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
		p := s.settled(&spec{DesiredIps: 1}, 2)
		s.putInProject(persons)
		s.apply("web", &spec{Ips: []string{persons}, DesiredIps: 2, DeletionPolicy: "Delete"})
		s.run(time.Minute)
		p.wantOn(1, 2)
		p.delete()
		if s.run(time.Minute); !maps.Equal(s.Holders(), map[string]int{persons: 2}) {
			t.Errorf("the account has %v", s.Holders())
		}
	})
}

func TestAnAllocationWhoseAnswerNamesNoAddressCountsAsUnanswered(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Apply: true, Status: 200})
		p := s.settled(&spec{DesiredIps: 1}, 1)
		if s.wantAddresses(1); len(p.status.GetAllocated()) != 1 {
			t.Errorf("the status has %v", p.status.GetAllocated())
		}
	})
}

func TestAnAddressThatWasReleasedAndIssuedAgainIsNoLongerThePools(t *testing.T) {
	for _, v := range vendors[1:] {
		on(t, v, func(t *testing.T, s *sim) {
			theirs := s.Reserve(s.region)
			p := s.settled(&spec{DesiredIps: 1, DeletionPolicy: "Delete"}, 1)
			// The labs never issue an address twice, so the pool is told that it once had this one, under the old ID.
			s.Release(p.active()[1])
			p.status.Allocated[0].Ip, p.status.Ips = theirs, nil
			s.restart()
			s.run(time.Minute)
			s.wantIdle(theirs)
			if p.wantOn(1); placement.Allocated(p.status, theirs) != nil {
				t.Errorf("the status has %v", p.status.GetAllocated())
			}
		})
	}
}

func TestANodeDeletedBeforeTheStatusShowedItsAddressStillCountsAsOurs(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 3)
		before := p.status
		s.setReady(1, false)
		s.run(time.Minute)
		// As if the replica had died between the call and its write.
		p.status, s.nodes[2].deleted = before, true
		s.restart()
		s.run(time.Minute)
		p.wantOn(3)

		ip := p.active()[3]
		s.setReady(1, true)
		s.run(time.Second)
		s.Attach(ip, 1)
		s.nodes[1].deleted = true
		s.wakeAll()
		s.run(2 * time.Minute)
		if p.wantOn(3); !slices.Equal(slices.Collect(maps.Keys(s.Holders())), []string{ip}) {
			t.Errorf("the account has %v", s.Holders())
		}
	})
}

func TestADeletedPoolSaysThatADoubtfulAddressMayBeLeft(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
		p := s.settled(&spec{DesiredIps: 1, DeletionPolicy: "Delete"}, 1)
		s.putInProject(persons)
		s.run(30 * time.Minute)
		p.deleting = true
		var r pool.Result
		for range 3 {
			r = pool.Finish(t.Context(), p.input(), p)
			p.store(r.Status)
		}
		s.wantIdle(persons)
		if left := (&v1alpha1.FloatingIPPool{Status: r.Status}).Holds(); r.Err != nil || r.Problem.Reason != "" || len(left) != 2 || !strings.Contains(left[1], persons) {
			t.Errorf("it ended with %v, %v, and leaves %q", r.Err, r.Problem, left)
		}
	})
}

func TestWhatAPoolFindsInItsProjectWithoutACallIsUsedButNeverReleased(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		theirs := s.Reserve(s.region)
		s.SetQuota(1)
		s.addNodes(1, "")
		p := s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete"})
		s.run(time.Second)
		s.putInProject(theirs)
		s.restart()
		s.run(time.Minute)
		p.wantOn(1)
		p.delete()
		if s.run(time.Minute); len(s.pools) > 0 || len(s.Holders()) != 1 {
			t.Errorf("the account has %v; %v", s.Holders(), p.problem)
		}
	})
}
