package pool_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/services/ipam/internal/providers"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/ec2"
	"keelson.dev/keelson/tools/lab/hetzner"
	"keelson.dev/keelson/tools/lab/wire"
)

type (
	spec   = v1alpha1.FloatingIPPoolSpec
	status = v1alpha1.FloatingIPPoolStatus
)

// vendor is a provider's lab, and how to tell its calls apart.
type vendor struct {
	typ, region, farRegion string
	lab                    func() wire.AddressCloud
	assigns, allocates     wire.Match
}

var vendors = []vendor{
	{account.DigitalOcean, "nyc3", "ams3", func() wire.AddressCloud { return digitalocean.New() },
		wire.Route("POST", "/v2/reserved_ips/*/actions"), wire.Route("POST", "/v2/reserved_ips")},
	{account.AWS, "eu-west-1", "us-east-2", func() wire.AddressCloud { return ec2.New() },
		wire.Action("AssociateAddress"), wire.Action("AllocateAddress")},
	{account.Hetzner, "fsn1", "ash", func() wire.AddressCloud { return hetzner.New() },
		wire.Route("POST", "/floating_ips/*/actions/assign"), wire.Route("POST", "/floating_ips")},
}

// slowCloud is a lab with asynchronous actions.
type slowCloud interface {
	SetActionTime(time.Duration)
	NextActions(...wire.Outcome)
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sim runs pools against a lab on a simulated clock, through the real SDK. It stands in for the
// runtime: it stores statuses, wakes pools, backs off, and can crash.
type sim struct {
	t fataler
	vendor
	wire.AddressCloud
	// labs has the account behind each provider name.
	labs     map[string]wire.AddressCloud
	replicas [2]*providers.Registry
	pools    []*simPool
	nodes    map[int]*simNode
	// around makes each pass that run finds due.
	around func(p *simPool, pass func())

	mu sync.Mutex
	// crashIn counts down calls and checkpoints. The replica dies just after the last one.
	crashIn int
	crashed bool
}

type simNode struct {
	placement.Node
	group   string
	ready   bool
	deleted bool
}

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

func newSim(t fataler, v vendor) *sim {
	s := &sim{t: t, vendor: v, labs: map[string]wire.AddressCloud{}, nodes: map[int]*simNode{}}
	s.around = func(_ *simPool, pass func()) { pass() }
	s.AddressCloud = s.addAccount("main")
	s.restart()
	return s
}

func onVendors(t *testing.T, test func(*testing.T, *sim)) {
	for _, v := range vendors {
		t.Run(v.typ, func(t *testing.T) { on(t, v, test) })
	}
}

func on(t *testing.T, v vendor, test func(*testing.T, *sim)) {
	synctest.Test(t, func(t *testing.T) {
		defer drain()
		test(t, newSim(t, v))
	})
}

// drain lets listings in the background end.
func drain() { time.Sleep(time.Minute) }

func (s *sim) addAccount(name string) wire.AddressCloud {
	s.labs[name] = s.lab()
	// Without latency the simulated clock would give a cause and its effect the same time.
	s.labs[name].Wire().SetLatency(time.Millisecond)
	return s.labs[name]
}

// restart forgets all but the stored statuses.
func (s *sim) restart() {
	s.crashed, s.crashIn = false, 0
	for i := range s.replicas {
		s.replicas[i] = providers.NewRegistry(pool.DefaultTiming.Check)
	}
	for _, p := range s.pools {
		p.since, p.due, p.failures = time.Now(), time.Now(), 0
	}
}

var errCrashed = errors.New("the replica has died")

// alive reports whether the replica lives to take one more step.
func (s *sim) alive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := !s.crashed
	if s.crashIn--; s.crashIn == 0 {
		s.crashed = true
	}
	return was
}

type transport struct {
	*sim
	lab wire.AddressCloud
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !t.alive() {
		return nil, errCrashed
	}
	return t.lab.Wire().RoundTrip(r)
}

// addNodes makes ready nodes n1, n2, ... on the machines 1, 2, ...
func (s *sim) addNodes(count int, group string) {
	for range count {
		s.addNode(group, s.region, "")
	}
}

func (s *sim) addNode(group, region, zone string) *simNode {
	number := len(s.nodes) + 1
	n := &simNode{Node: placement.Node{Name: fmt.Sprintf("n%d", number), Region: region, Zone: zone}, group: group, ready: true}
	for _, lab := range s.labs {
		n.ProviderID = lab.AddMachine(number, region)
	}
	n.Machine, _ = cloud.Locate(n.ProviderID)
	s.nodes[number] = n
	s.wakeAll()
	return n
}

func (s *sim) setReady(number int, ready bool) {
	s.nodes[number].ready = ready
	s.wakeAll()
}

func (s *sim) wakeAll() {
	for _, p := range s.pools {
		p.due = time.Now()
	}
}

// apply makes or changes a pool. Its node label is the group of nodes that it matches.
func (s *sim) apply(name string, want *spec) *simPool {
	if want = proto.CloneOf(want); want.GetProvider() == "" {
		want.Provider = "main"
	}
	if want.GetRegion() == "" {
		want.Region = s.region
	}
	i := slices.IndexFunc(s.pools, func(p *simPool) bool { return p.name == name })
	if i < 0 {
		i = len(s.pools)
		s.pools = append(s.pools, &simPool{sim: s, name: name})
	}
	p := s.pools[i]
	p.spec, p.since, p.due = want, time.Now(), time.Now()
	return p
}

func (p *simPool) delete() { p.deleting, p.served, p.due = true, nil, time.Now() }

func (p *simPool) matches(n *simNode) bool {
	group := p.spec.GetMatch().GetNodeLabel()
	return n.ready && !n.deleted && (group == "" || group == n.group)
}

// run lets time pass, and makes every pass that falls due.
func (s *sim) run(d time.Duration) {
	s.t.Helper()
	end := time.Now().Add(d)
	for passes := 0; len(s.pools) > 0; passes++ {
		next := slices.MinFunc(s.pools, func(a, b *simPool) int { return a.due.Compare(b.due) })
		if next.due.After(end) {
			break
		}
		if passes > (200+int(d/time.Second))*len(s.pools) {
			s.t.Fatalf("%s does not come to rest: %v", next.name, next.status)
		}
		time.Sleep(time.Until(next.due))
		s.around(next, next.pass)
	}
	time.Sleep(time.Until(end))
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
				Credentials: account.Credentials{account.Token: fmt.Sprintf("%s-%p", provider, s.labs[provider].Wire()), account.AccessKeyID: "k", account.SecretAccessKey: "s"},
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
	s.mu.Lock()
	crashed := s.crashed
	s.mu.Unlock()
	switch {
	case crashed:
		time.Sleep(time.Second)
		s.mu.Lock()
		defer s.mu.Unlock()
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

// wantAddresses fails unless the account has so many addresses.
func (s *sim) wantAddresses(n int) {
	s.t.Helper()
	if got := s.Holders(); len(got) != n {
		s.t.Fatalf("the account has %v, want %d addresses", got, n)
	}
}
