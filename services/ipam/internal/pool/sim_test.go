package pool_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/inventory"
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
	replicas [3]*providers.Registry
	boards   func(site string) inventory.Board
	// rotations counts the changes of the accounts' tokens.
	rotations int
	pools     []*simPool
	nodes     map[int]*simNode
	// around makes each pass that run finds due.
	around func(p *simPool, pass func())

	// crashIn counts down calls and checkpoints. The replica dies just after the last one.
	crashIn atomic.Int32
	crashed atomic.Bool
}

type simNode struct {
	placement.Node
	group   string
	ready   bool
	deleted bool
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
	s.crashIn.Store(0)
	s.crashed.Store(false)
	for i := range s.replicas {
		s.replicas[i] = providers.NewRegistry(pool.DefaultTiming.Check, s.boards)
	}
	for _, p := range s.pools {
		p.since, p.due, p.failures = time.Now(), time.Now(), 0
	}
}

var errCrashed = errors.New("the replica has died")

// alive reports whether the replica lives to take one more step.
func (s *sim) alive() bool {
	was := !s.crashed.Load()
	if s.crashIn.Add(-1) == 0 {
		s.crashed.Store(true)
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

// wantAddresses fails unless the account has so many addresses.
func (s *sim) wantAddresses(n int) {
	s.t.Helper()
	if got := s.Holders(); len(got) != n {
		s.t.Fatalf("the account has %v, want %d addresses", got, n)
	}
}
