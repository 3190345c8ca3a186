package pool_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

var (
	tags, projects = wire.Under("/v2/tags"), wire.Under("/v2/projects")

	// What a narrow token, or a server that stands in for DigitalOcean, refuses.
	noProjects = map[string]wire.Match{
		"both":     func(c wire.Call) bool { return tags(c) || projects(c) },
		"writes":   func(c wire.Call) bool { return (tags(c) || projects(c)) && wire.Writes(c) },
		"reads":    func(c wire.Call) bool { return (tags(c) || projects(c)) && !wire.Writes(c) },
		"projects": projects,
	}
	withProjects = map[string]wire.Match{"tags": tags, "untagging": wire.Route("DELETE", "/v2/tags/*")}
)

func refusing(t *testing.T, refusals map[string]wire.Match, test func(*testing.T, *sim)) {
	for name, match := range refusals {
		for _, code := range []int{403, 404} {
			t.Run(fmt.Sprint(name, code), func(t *testing.T) {
				on(t, digitalOcean, func(t *testing.T, s *sim) {
					s.Wire().Inject(wire.Fault{Match: match, Status: code})
					test(t, s)
				})
			})
		}
	}
}

// rotate gives the account another token.
func (s *sim) rotate() {
	s.rotations++
	for _, p := range s.pools {
		p.due = time.Now()
	}
}

func TestWithoutTagsOrProjectsAPoolStillAllocatesFailsOverAndReleases(t *testing.T) {
	for _, refusals := range []map[string]wire.Match{noProjects, withProjects} {
		refusing(t, refusals, func(t *testing.T, s *sim) {
			theirs := s.Reserve(s.region)
			p := s.settled(&spec{DesiredIps: 2, DeletionPolicy: "Delete"}, 3)
			s.rotate()
			s.setReady(1, false)
			s.run(time.Minute)
			p.wantOn(2, 3)
			s.wantAddresses(3)
			s.Wire().ResetCalls()
			if s.run(10 * time.Minute); len(s.Wire().Calls()) > 11 {
				t.Errorf("at rest it made the calls %v", s.Wire().Calls())
			}
			p.delete()
			if s.run(time.Minute); len(s.pools) > 0 || !maps.Equal(s.Holders(), map[string]int{theirs: 0}) {
				t.Errorf("the account has %v; %v", s.Holders(), p.problem)
			}
		})
	}
}

func TestWithoutMarkersACrashAtAnyPointNeitherLeaksNorDoubles(t *testing.T) {
	for _, refused := range []wire.Match{noProjects["both"], noProjects["reads"], tags} {
		for point := range int32(20) {
			on(t, digitalOcean, func(_ *testing.T, s *sim) {
				s.Wire().Inject(wire.Fault{Match: refused, Status: 404})
				theirs := s.Reserve(s.region)
				s.crashIn.Store(point + 1)
				s.settled(&spec{DesiredIps: 2}, 2).wantOn(1, 2)
				s.wantAddresses(3)
				s.wantIdle(theirs)
			})
		}
	}
}

func TestAnAddressKnownOnlyByItsTimingIsUsedButNeverReleased(t *testing.T) {
	refusing(t, noProjects, func(t *testing.T, s *sim) {
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Apply: true})
		p := s.settled(&spec{DesiredIps: 1, DeletionPolicy: "Delete"}, 1)
		ip := p.active()[1]
		p.delete()
		s.run(time.Minute)
		if len(s.pools) > 0 || !maps.Equal(s.Holders(), map[string]int{ip: 1}) || len(s.AddressCloud.(*digitalocean.Cloud).Tags()) > 0 {
			t.Errorf("the account has %v; %v", s.Holders(), p.problem)
		}
	})
}

func TestWithoutAProjectAPersonsNewAddressIsReportedAndLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		applied bool
		// before and after are the times from the call to the person's act, and from there to the pool's next pass.
		before, after time.Duration
	}{
		"beside the pool's own":   {applied: true},
		"while the pool was away": {after: 10 * time.Minute},
		"after the repeat":        {before: 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, digitalOcean, func(t *testing.T, s *sim) {
				s.Wire().Inject(wire.Fault{Match: noProjects["both"], Status: 403})
				s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Apply: c.applied, Status: 504})
				s.addNodes(2, "")
				p := s.apply("web", &spec{DesiredIps: 1, DeletionPolicy: "Delete"})
				p.pass()
				s.run(c.before)
				theirs := s.Reserve(s.region)
				time.Sleep(c.after)
				s.run(5 * time.Minute)
				if p.wantProblem(placement.AmbiguousAllocation); !strings.Contains(p.problem.Message, theirs) {
					t.Errorf("the problem is %v", p.problem)
				}
				s.run(2 * time.Hour)
				p.wantOn(1)
				p.delete()
				s.run(time.Minute)
				s.wantIdle(theirs)
			})
		})
	}
}

func TestWhatAPersonMadeJustBeforeACallIsKnownToHaveExisted(t *testing.T) {
	refusing(t, noProjects, func(_ *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 1)
		s.SetQuota(1)
		s.addNodes(1, "")
		s.apply("web", &spec{DesiredIps: 2})
		s.run(time.Second)
		s.SetQuota(0)
		theirs := s.Reserve(s.region)
		s.Wire().Inject(wire.Fault{Match: s.allocates, Times: 1, Status: 504})
		s.run(5 * time.Minute)
		s.wantIdle(theirs)
		p.wantOn(1, 2)
	})
}

func TestATokenThatMayTagMarksWhatTheLastCouldNot(t *testing.T) {
	on(t, digitalOcean, func(_ *testing.T, s *sim) {
		allow := s.Wire().Inject(wire.Fault{Match: tags, Status: 403})
		p := s.settled(&spec{DesiredIps: 1}, 1)
		allow()
		s.rotate()
		s.run(time.Minute)
		p.status = nil
		s.restart()
		s.run(time.Minute)
		p.wantOn(1)
		s.wantAddresses(1)
	})
}

func TestAFailoverAfterAChangeOfTokenDoesNotWaitForTheMarkers(t *testing.T) {
	on(t, digitalOcean, func(t *testing.T, s *sim) {
		p := s.settled(&spec{DesiredIps: 1}, 2)
		s.Wire().Inject(wire.Fault{Match: tags, Status: 500})
		s.rotate()
		s.setReady(1, false)
		if s.run(time.Second); p.active()[2] == "" {
			t.Errorf("the status is %v; %v", p.status, p.problem)
		}
	})
}
