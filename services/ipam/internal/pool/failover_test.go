package pool_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

var (
	www          = &v1alpha1.DNSRecordSet{Zone: "example.com", RecordName: "www"}
	digitalOcean = vendors[0]
)

// settled returns a pool whose addresses are on the first of so many nodes, with the call log empty.
func (s *sim) settled(want *spec, nodes int) *simPool {
	s.t.Helper()
	s.addNodes(nodes, "")
	p := s.apply("web", want)
	s.run(10 * time.Minute)
	p.wantProblem("")
	s.Wire().ResetCalls()
	return p
}

func TestAFailoverCostsTwoCallsOnEveryProvider(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2, DnsRecordSet: www}, 3)
		names, writes := p.status.GetDnsAddresses(), p.writes
		s.setReady(1, false)
		s.run(10 * time.Millisecond)
		p.wantOn(2, 3)
		s.run(2 * time.Second)
		if calls := s.Wire().Calls(); len(calls) != 2 || p.writes != writes+1 || !slices.Equal(p.status.GetDnsAddresses(), names) {
			t.Errorf("it took the calls %v and %d status writes, and left %v in DNS", calls, p.writes-writes, p.status.GetDnsAddresses())
		}
	})
}

func TestSlowActionsAreReadOnceWhenTheirLengthIsKnown(t *testing.T) {
	for _, v := range []vendor{vendors[0], vendors[2]} {
		on(t, v, func(t *testing.T, s *sim) {
			s.AddressCloud.(slowCloud).SetActionTime(5 * time.Second)
			p := s.settled(&spec{DesiredIps: 2, DnsRecordSet: www}, 3)
			ip := p.active()[1]
			s.setReady(1, false)
			s.run(time.Second)
			if got := p.status.GetIps()[ip]; got.GetState() != placement.InProgress || got.GetNodeName() != "n3" || len(p.status.GetDnsAddresses()) != 2 {
				t.Errorf("%s: while it moves the status is %v", v.typ, p.status)
			}
			s.run(8 * time.Second)
			if p.wantOn(2, 3); len(s.Wire().Calls()) != 2 {
				t.Errorf("%s: it took %v", v.typ, s.Wire().Calls())
			}
		})
	}
}

func TestThreeHundredIdleAddressesCostAtMost150CallsAnHour(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		for i := range 10 {
			want := &spec{Match: &v1alpha1.Match{NodeLabel: fmt.Sprint(i)}}
			for range 30 {
				want.Ips = append(want.Ips, s.Reserve(s.region))
			}
			s.addNodes(30, fmt.Sprint(i))
			s.apply(fmt.Sprint("pool", i), want)
		}
		s.run(5 * time.Minute)
		s.Wire().ResetCalls()
		for _, p := range s.pools {
			p.wantProblem("")
			p.writes = 0
		}
		s.run(time.Hour)
		calls := len(s.Wire().Calls())
		t.Logf("%d calls", calls)
		if calls == 0 || calls > 150 || slices.ContainsFunc(s.pools, func(p *simPool) bool { return p.writes > 0 }) {
			t.Errorf("an idle hour took %d calls, or wrote a status", calls)
		}
	})
}

func TestAnAddressDetachedByHandIsBackWithinAMinute(t *testing.T) {
	onVendors(t, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2}, 2)
		for range 12 {
			s.Attach(p.active()[2], 0)
			s.run(time.Minute)
			p.wantOn(1, 2)
		}
	})
}

func TestAnActionThatFailsOrHasNoEffectIsTriedAgainWithoutDetaching(t *testing.T) {
	for _, v := range []vendor{vendors[0], vendors[2]} {
		for _, length := range []time.Duration{0, 500 * time.Millisecond} {
			on(t, v, func(t *testing.T, s *sim) {
				p := s.settled(&spec{DesiredIps: 1}, 2)
				ip, lab := p.active()[1], s.AddressCloud.(slowCloud)
				lab.SetActionTime(length)
				lab.NextActions(wire.Ineffective, wire.Errored)
				s.setReady(1, false)
				var errors []string
				for range 400 {
					s.run(50 * time.Millisecond)
					p.active()
					if errors = append(errors, p.status.GetIps()[ip].GetError()); s.Holders()[ip] == 0 {
						t.Fatal("the address was left nowhere")
					}
				}
				p.wantOn(2)
				if errors = slices.DeleteFunc(slices.Compact(errors), func(e string) bool { return e == "" }); len(errors) != 2 || !strings.Contains(errors[0], "did not move") {
					t.Errorf("%s: the status showed the errors %q", v.typ, errors)
				}
			})
		}
	}
}

func TestActionsThatKeepFailingSlowDown(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		s.settled(&spec{DesiredIps: 1}, 3)
		s.AddressCloud.(slowCloud).SetActionTime(time.Millisecond)
		s.AddressCloud.(slowCloud).NextActions(slices.Repeat([]wire.Outcome{wire.Errored}, 1000)...)
		s.setReady(1, false)
		s.run(10 * time.Minute)
		if n := len(s.Wire().Calls(s.assigns)); n < 10 || n > 30 {
			t.Errorf("it tried %d times in ten minutes", n)
		}
	})
}

func TestAnAssignmentWhoseAnswerIsLostIsNotMadeAgain(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 3)
		s.Wire().Inject(wire.Fault{Match: s.assigns, Times: 1, Apply: true})
		s.setReady(1, false)
		s.run(10 * time.Second)
		if p.wantOn(2); len(s.Wire().Calls(s.assigns)) != 1 {
			t.Errorf("it took %v", s.Wire().Calls())
		}
	})
}

func TestANodeThatIsRefusedMakesWayForAnother(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 6)
		for machine := 2; machine <= 5; machine++ {
			s.AddressCloud.(*digitalocean.Cloud).RemoveDroplet(machine)
		}
		s.setReady(1, false)
		s.run(time.Second)
		p.wantOn(6)
	})
}

func TestAFailoverNeedsNoListing(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 2)
		remove := s.Wire().Inject(wire.Fault{Match: wire.Route("GET", "/v2/reserved_ips"), Status: 503})
		s.run(5 * time.Minute)
		p.wantProblem(placement.ProviderError)
		s.setReady(1, false)
		s.run(time.Second)
		if p.active()[2] == "" {
			s.t.Fatalf("it did not move: %v", p.status)
		}
		remove()
		s.run(time.Minute)
		p.wantOn(2)
	})
}

func TestGraceAndCoolOffSurviveARestart(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2, FailoverGraceSeconds: 10, AssignmentCoolOffSeconds: 20, DnsRecordSet: www}, 4)
		failed := time.Now()
		s.setReady(1, false)
		s.setReady(2, false)
		for range 11 {
			s.run(3 * time.Second)
			if s.restart(); len(p.status.GetDnsAddresses()) != 2 {
				t.Fatalf("DNS has only %v", p.status.GetDnsAddresses())
			}
		}
		p.wantOn(3, 4)
		moves := s.Wire().Calls(s.assigns)
		if len(moves) != 2 || moves[0].Time.Sub(failed).Truncate(time.Second) != 10*time.Second || moves[1].Time.Sub(moves[0].Time).Truncate(time.Second) != 20*time.Second {
			t.Errorf("the nodes failed at %v, and the moves were %#v", failed, moves)
		}
	})
}

func TestACrashJustAfterAnAssignmentDoesNotSkipTheCoolOff(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2, AssignmentCoolOffSeconds: 20}, 4)
		s.crashIn.Store(2)
		s.setReady(1, false)
		s.setReady(2, false)
		s.run(time.Minute)
		p.wantOn(3, 4)
		if moves := s.Wire().Calls(s.assigns); len(moves) != 2 || moves[1].Time.Sub(moves[0].Time) < 20*time.Second {
			t.Errorf("the moves were %#v", moves)
		}
	})
}

func TestAnAddressThatCannotBeMovedLeavesDNSInTheEnd(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2, DnsRecordSet: www}, 3)
		s.Wire().Inject(wire.Fault{Match: s.assigns, Status: 500})
		s.setReady(1, false)
		for _, want := range []int{2, 1} {
			if s.run(35 * time.Second); len(p.status.GetDnsAddresses()) != want {
				t.Errorf("DNS has %v, want %d addresses", p.status.GetDnsAddresses(), want)
			}
		}
	})
}
