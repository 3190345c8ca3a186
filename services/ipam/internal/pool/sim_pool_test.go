package pool_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// simPool is a pool in a sim, and its own pool.Runtime and pool.Neighbours.
type simPool struct {
	sim      *sim
	name     string
	replica  int
	spec     *spec
	status   *status
	problem  placement.Problem
	deleting bool
	served   []string

	since, due time.Time
	failures   int
	writes     int
}

func (p *simPool) delete() { p.deleting, p.served, p.due = true, nil, time.Now() }

func (p *simPool) matches(n *simNode) bool {
	group := p.spec.GetMatch().GetNodeLabel()
	return n.ready && !n.deleted && (group == "" || group == n.group)
}

func (p *simPool) input() pool.Pool {
	s := p.sim
	in := pool.Pool{
		Spec: p.spec, Status: p.status, Owner: cloud.Owner{Installation: "test", Pool: p.name}, Since: p.since,
		Neighbours: p, Served: p.served, Timing: pool.DefaultTiming,
		Open: func(ctx context.Context, provider, region string) (providers.Site, error) {
			if s.labs[provider] == nil {
				return providers.Site{}, errors.New("no such provider")
			}
			return s.replicas[p.replica].Open(ctx, provider, account.Account{
				Type: s.typ, Endpoint: "http://cloud.invalid", HTTP: &http.Client{Transport: transport{s, s.labs[provider]}},
				Credentials: account.Credentials{account.Token: fmt.Sprintf("%s-%d-%p", provider, s.rotations, s.labs[provider].Wire()), account.AccessKeyID: "k", account.SecretAccessKey: "s"},
			}, region)
		},
		NodeOn: func(m cloud.Machine) (placement.Node, bool) {
			for _, n := range s.nodes {
				if n.Machine == m && !n.deleted {
					return n.Node, true
				}
			}
			return placement.Node{}, false
		},
	}
	for _, number := range slices.Sorted(maps.Keys(s.nodes)) {
		if n := *s.nodes[number]; p.matches(&n) {
			n.Matches = true
			in.Matching = append(in.Matching, n.Node)
		}
	}
	return in
}

func (p *simPool) pass() {
	s, run := p.sim, pool.Run
	if p.deleting {
		run = pool.Finish
	}
	r := run(context.Background(), p.input(), p)
	switch {
	case s.crashed.Load():
		time.Sleep(time.Second)
		s.restart()
		return
	case p.deleting && r.Err == nil && r.Problem.Reason == "":
		s.pools = slices.DeleteFunc(s.pools, func(other *simPool) bool { return other == p })
		s.wakeAll()
		return
	}
	if p.problem, p.due = r.Problem, time.Now().Add(time.Minute); !r.Due.IsZero() {
		p.due = r.Due
	}
	if p.failures++; r.Err == nil {
		p.failures = 0
	} else if retry := time.Now().Add(min(100*time.Millisecond<<min(p.failures-1, 16), time.Minute)); retry.Before(p.due) {
		p.due = retry
	}
	if r.Status == nil {
		p.problem = placement.Problem{Reason: placement.ProviderError, Message: r.Err.Error()}
	} else {
		p.store(r.Status)
	}
}

func (p *simPool) store(now *status) {
	if proto.Equal(p.status, now) {
		return
	}
	p.status = proto.CloneOf(now)
	p.writes++
	for _, other := range p.sim.pools {
		if other != p && other.problem.Reason != "" {
			other.due = time.Now()
		}
	}
}

func (p *simPool) Checkpoint(_ context.Context, now *status) error {
	if !p.sim.alive() {
		return errCrashed
	}
	p.store(now)
	return nil
}

func (p *simPool) Claim(context.Context, *status) error { return nil }

func (p *simPool) Lock(ctx context.Context, _ string) (context.Context, func(), error) {
	return ctx, func() {}, nil
}

func (p *simPool) Rival(_, ip string, holding bool) string {
	for _, other := range p.sim.pools {
		if other == p && holding {
			break
		} else if other != p && placement.Holds(other.status, ip) {
			return other.name
		}
	}
	return ""
}

func (p *simPool) On(_ string, m cloud.Machine) (ips []string) {
	for _, other := range p.sim.pools {
		for ip, s := range other.status.GetIps() {
			if other != p && placement.Target(s) == m {
				ips = append(ips, ip)
			}
		}
	}
	return ips
}

// active returns the pool's active addresses by the numbers of the machines that really hold them.
func (p *simPool) active() map[int]string {
	p.sim.t.Helper()
	found, holders := map[int]string{}, p.sim.labs[p.spec.GetProvider()].Holders()
	for ip, s := range p.status.GetIps() {
		if s.GetState() != placement.Active {
			continue
		}
		if n := p.sim.nodes[holders[ip]]; n == nil || n.Name != s.GetNodeName() || !p.matches(n) {
			p.sim.t.Fatalf("%s says that %s is active on %s, but it is on machine %d", p.name, ip, s.GetNodeName(), holders[ip])
		}
		found[holders[ip]] = ip
	}
	return found
}

// wantOn fails unless the pool has no problem and is active on exactly these machines.
func (p *simPool) wantOn(machines ...int) {
	p.sim.t.Helper()
	if got := slices.Sorted(maps.Keys(p.active())); !slices.Equal(got, machines) || p.problem.Reason != "" {
		p.sim.t.Fatalf("%s is active on %v, want %v; %v; %v", p.name, got, machines, p.problem, p.status)
	}
}

func (p *simPool) wantProblem(reason string) {
	p.sim.t.Helper()
	if p.problem.Reason != reason {
		p.sim.t.Fatalf("%s has the problem %v, want %s; %v", p.name, p.problem, reason, p.status)
	}
}
