package pool_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestACrashAtAnyPointOfGrowingNeitherLeaksNorDoubles(t *testing.T) {
	for _, v := range vendors {
		for point, reached := 1, true; reached; point++ {
			for _, loseState := range []bool{false, true} {
				on(t, v, func(t *testing.T, s *sim) {
					s.addNodes(3, "")
					s.crashIn.Store(int32(point))
					p := s.apply("web", &spec{DesiredIps: 3})
					p.pass()
					if reached = s.crashIn.Load() == 0; loseState {
						p.status = nil
					}
					s.crashIn.Store(0)
					s.run(time.Minute)
					p.wantOn(1, 2, 3)
					if s.wantAddresses(3); len(p.status.GetAllocated()) != 3 {
						t.Errorf("%s, point %d: the status has %v", v.typ, point, p.status.GetAllocated())
					}
				})
			}
		}
	}
}

func TestACrashAtAnyPointOfDeletingLeavesNothing(t *testing.T) {
	for _, v := range vendors {
		for point := 1; point < 25; point++ {
			on(t, v, func(t *testing.T, s *sim) {
				theirs := s.Reserve(s.region)
				p := s.settled(&spec{Ips: []string{theirs}, DesiredIps: 3, DeletionPolicy: "Delete"}, 3)
				s.crashIn.Store(int32(point))
				p.delete()
				s.run(time.Minute)
				if want := map[string]int{theirs: 1}; len(s.pools) > 0 || !maps.Equal(s.Holders(), want) {
					t.Errorf("%s, point %d: the account has %v, want %v; %v", v.typ, point, s.Holders(), want, p.problem)
				}
				if lab, ok := s.AddressCloud.(*digitalocean.Cloud); ok && len(lab.Tags())+len(lab.Projects()) > 0 {
					t.Errorf("point %d: left %v and %v", point, lab.Tags(), lab.Projects())
				}
			})
		}
	}
}

func TestAfterADuplicateAllocationTheAttachedAddressStaysAndTheOtherGoes(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		// The first call is held up on its way, and its sender gives up on it.
		var once sync.Once
		var late wire.Call
		s.Wire().Before(func(c wire.Call) {
			if s.allocates(c) {
				once.Do(func() { late = c })
			}
		})
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1})
		s.addNodes(2, "")
		p := s.apply("web", &spec{DesiredIps: 1})
		s.run(20 * time.Second)
		p.wantOn(1)
		attached := p.active()[1]

		r, _ := http.NewRequest(late.Method, "http://cloud.invalid"+late.Path, strings.NewReader(late.Body))
		r.Header.Set("Authorization", "Credential=k/1/"+s.region+"/ec2/")
		if late.Action != "" {
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		if response, err := s.Wire().RoundTrip(r); err == nil {
			response.Body.Close()
		}
		s.wantAddresses(2)
		s.run(time.Minute)
		if s.typ == digitalOcean.typ {
			// There a person could have made the twin, and so has to release it.
			p.wantProblem(placement.AmbiguousAllocation)
			s.Release(p.status.GetAmbiguous()[0].GetIp())
			s.run(2 * time.Hour)
		}
		if p.wantOn(1); !maps.Equal(s.Holders(), map[string]int{attached: 1}) || len(p.status.GetPendingAllocations()) > 0 {
			t.Errorf("the account has %v, and the status is %v", s.Holders(), p.status)
		}
	})
}

func TestAnAddressThatWasThereBeforeIsReportedAndNotGuessedAt(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		lab, theirs := s.AddressCloud.(*digitalocean.Cloud), s.Reserve(s.region)
		s.addNodes(1, "")
		lab.Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
		p := s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete"})
		p.pass()
		lab.PutReservedIP(digitalocean.ReservedIP{IP: theirs, Region: s.region, Project: lab.Projects()[0]})
		s.run(5 * time.Minute)
		if p.wantProblem(placement.AmbiguousAllocation); !maps.Equal(s.Holders(), map[string]int{theirs: 0}) || !strings.Contains(p.problem.Message, theirs) {
			t.Fatalf("the account has %v, and the problem is %v", s.Holders(), p.problem)
		}
		lab.PutReservedIP(digitalocean.ReservedIP{IP: theirs, Region: s.region})
		s.run(2 * time.Minute)
		p.wantOn(1)
		p.delete()
		if s.run(time.Minute); !maps.Equal(s.Holders(), map[string]int{theirs: 0}) {
			t.Errorf("the account has %v", s.Holders())
		}
	})
}

func TestAPoolMadeAgainGetsItsRetainedAddressesBack(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2}, 2)
		before := p.active()
		p.delete()
		s.run(time.Second)
		s.restart()
		p = s.apply("web", &spec{DesiredIps: 2})
		s.run(time.Minute)
		if !maps.Equal(p.active(), before) || len(s.Wire().Calls(wire.Writes)) > 0 {
			t.Errorf("it has %v after the calls %v, want %v", p.active(), s.Wire().Calls(wire.Writes), before)
		}
	})
}

func TestAStatusRestoredFromAnOlderBackupAllocatesNothing(t *testing.T) {
	onVendors(t, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 3)
		backup := p.status
		s.apply("web", &spec{DesiredIps: 3})
		s.run(time.Minute)
		p.status = backup
		s.restart()
		s.run(time.Minute)
		p.wantOn(1, 2, 3)
		s.wantAddresses(3)
	})
}

func TestShrinkingGivesUpIdleAddressesFirstAndReleasesOnlyOnRequest(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 3, DnsRecordSet: www}, 3)
		idle := p.active()[1]
		s.setReady(1, false)
		s.run(time.Second)
		s.apply("web", &spec{DesiredIps: 2, DnsRecordSet: www})
		s.run(2 * time.Minute)
		if p.wantOn(2, 3); p.status.GetIps()[idle].GetState() != placement.Disabled || len(s.Wire().Calls(wire.Writes)) > 0 {
			t.Fatalf("the status is %v after the calls %v", p.status, s.Wire().Calls(wire.Writes))
		}
		p.served = []string{idle}
		s.apply("web", &spec{DesiredIps: 2, DnsRecordSet: www, DeletionPolicy: "Delete"})
		s.run(time.Minute)
		s.wantAddresses(3)
		p.served = nil
		s.run(time.Minute)
		p.wantOn(2, 3)
		s.wantAddresses(2)
	})
}

func TestADisabledAddressMakesWayForOneInUse(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		if slow, ok := s.AddressCloud.(slowCloud); ok {
			slow.SetActionTime(2 * time.Second)
		}
		p := s.settled(&spec{DesiredIps: 2, DnsRecordSet: www}, 2)
		kept := p.active()[1]
		s.apply("web", &spec{DesiredIps: 1, DnsRecordSet: www})
		s.run(time.Second)
		s.setReady(1, false)
		s.run(20 * time.Second)
		if p.wantOn(2); p.active()[2] != kept || !slices.Equal(p.status.GetDnsAddresses(), []string{kept}) {
			t.Errorf("the status is %v, want %s in use", p.status, kept)
		}
	})
}

func TestAnotherRegionOrAccountDoesNotLoseTrackOfBilledAddresses(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		second := s.addAccount("second")
		for range 10 {
			second.Release(second.Reserve(s.region)) // So that the two accounts have different addresses.
		}
		p := s.settled(&spec{DesiredIps: 1}, 1)
		s.addNode("", s.farRegion, "")
		for _, want := range []*spec{{DesiredIps: 1, Region: s.farRegion}, {DesiredIps: 1, Provider: "second"}} {
			s.apply("web", want)
			s.run(time.Minute)
			s.restart()
		}
		if s.wantAddresses(2); len(p.status.GetAllocated()) != 3 {
			t.Fatalf("the status has %v", p.status.GetAllocated())
		}
		s.apply("web", &spec{DesiredIps: 1, Provider: "second", DeletionPolicy: "Delete"})
		s.run(2 * time.Minute)
		p.wantOn(1)
		s.wantAddresses(0)
	})
}

func TestOtherCredentialsDoNotMakeAnAddressCountAsGone(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 1)
		ip := p.active()[1]
		other := s.addAccount("main")
		other.Release(other.Reserve(s.region))
		other.AddMachine(1, s.region)
		s.run(2 * time.Minute)
		if p.wantOn(1); placement.Allocated(p.status, ip) == nil || !strings.Contains(p.status.GetIps()[ip].GetError(), "billed") {
			t.Errorf("the status is %v", p.status)
		}
	})
}

func TestAMistypedRegionOrAddressReleasesAndAllocatesNothing(t *testing.T) {
	onVendors(t, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1, DeletionPolicy: "Delete"}, 1)
		s.SetQuota(1)
		s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete", Region: s.farRegion})
		s.run(time.Minute)
		p.wantProblem(placement.ProviderError)
		s.SetQuota(0)
		s.apply("web", &spec{Ips: []string{"192.0.2.77"}, DeletionPolicy: "Delete"})
		s.run(time.Minute)
		p.wantProblem(placement.AddressNotFound)
		s.wantAddresses(1)
	})
}

func TestAnAddressReleasedByHandIsReplaced(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 1)
		s.Release(p.active()[1])
		s.run(time.Minute)
		if p.wantOn(1); len(p.status.GetIps()) != 1 {
			t.Errorf("the status is %v", p.status)
		}
	})
}

func TestAPoolWhoseCredentialsNeverWorkedCanBeDeleted(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		s.Wire().Inject(wire.Fault{Status: http.StatusUnauthorized})
		for _, provider := range []string{"main", "missing"} {
			p := s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete", Provider: provider})
			s.run(time.Second)
			p.delete()
			if s.run(time.Minute); len(s.pools) > 0 {
				t.Errorf("%s: it is stuck at %v", provider, p.problem)
			}
		}
	})
}

func TestAnAddressAllocatedInOneAccountGivesNoRightToItsNamesakeInAnother(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		second := s.addAccount("second")
		theirs := second.Reserve(s.region)
		p := s.settled(&spec{DesiredIps: 1}, 1)
		if p.active()[1] != theirs {
			t.Fatal("the two labs should hand out the same first address")
		}
		for _, ips := range [][]string{nil, {theirs}} {
			s.apply("web", &spec{Provider: "second", Ips: ips, DesiredIps: 2, Match: &v1alpha1.Match{NodeLabel: "none"}, DeletionPolicy: "Delete"})
			s.run(time.Minute)
		}
		p.delete()
		if s.run(time.Minute); !maps.Equal(second.Holders(), map[string]int{theirs: 0}) {
			t.Errorf("the second account has %v", second.Holders())
		}
	})
}

func TestAnotherNameForTheSameAccountChangesNothing(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 2, DeletionPolicy: "Delete"}, 2)
		s.labs["renamed"] = s.AddressCloud
		delete(s.labs, "main")
		s.apply("web", &spec{DesiredIps: 2, DeletionPolicy: "Delete", Provider: "renamed"})
		s.run(time.Minute)
		if p.wantOn(1, 2); len(s.Wire().Calls(wire.Writes)) > 0 || p.status.GetAllocated()[0].GetProvider() != "renamed" {
			t.Errorf("the status is %v after the calls %v", p.status, s.Wire().Calls(wire.Writes))
		}
	})
}
