package ipam_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/ipam"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

type (
	pool = v1alpha1.FloatingIPPool
	spec = v1alpha1.FloatingIPPoolSpec
)

const region = "nyc3"

var (
	www       = &v1alpha1.DNSRecordSet{Zone: "example.com", RecordName: "www"}
	assigns   = wire.Route("POST", "/v2/reserved_ips/*/actions")
	allocates = wire.Route("POST", "/v2/reserved_ips")
	listings  = wire.Route("GET", "/v2/reserved_ips")
)

// system is the service on real NATS, with a simulated DigitalOcean as the operator's account.
type system struct {
	*hosttest.System
	t     *testing.T
	cloud *digitalocean.Cloud
	dns   *records
	// config looks for no drift unless a test asks for it, so that calls can be counted.
	config ipam.Config
}

func newSystem(t *testing.T) *system {
	t.Parallel()
	s := &system{
		t: t, cloud: digitalocean.New(), dns: &records{},
		config: ipam.Config{CheckInterval: time.Hour, PollInterval: 10 * time.Millisecond, SettleTime: 50 * time.Millisecond},
	}
	s.cloud.AllowAnyDroplet()
	server := httptest.NewServer(s.cloud)
	t.Cleanup(server.Close)
	s.System = hosttest.New(t)
	s.Config.Accounts.Defaults[account.DigitalOcean] = account.Account{
		Type: account.DigitalOcean, Endpoint: server.URL, Credentials: account.Credentials{account.Token: "token"},
	}
	s.Start(s.dns.service())
	return s
}

func (s *system) start() *hosttest.Replica { return s.Start(ipam.New(&s.config)) }

// started returns a system whose pool "web" is Ready on the first of so many nodes, with the call log empty.
func started(t *testing.T, nodes int, want *spec) *system {
	s := newSystem(t)
	s.start()
	s.settle(nodes, want)
	return s
}

func (s *system) settle(nodes int, want *spec) {
	for number := 1; number <= nodes; number++ {
		s.Publish(node(number, true))
	}
	// Facts and intents travel apart, so the first choice of nodes is made when all are known.
	probe := newPool("probe", &spec{Ips: []string{"192.0.2.255"}})
	s.Publish(probe)
	s.await("probe", func(p *pool) bool { return len(p.GetStatus().GetAssignableNodes()) == nodes })
	s.Remove(key("probe"))
	s.Converge(newPool("web", want))
	s.cloud.ResetCalls()
}

func key(name string) api.Key { return api.KeyOf(api.DefaultCluster, newPool(name, &spec{})) }

func newPool(name string, want *spec) *pool {
	if want.GetProvider() == "" {
		want.Provider, want.Region = account.DigitalOcean, region
	}
	return &pool{Metadata: &v1alpha1.ObjectMeta{Name: name}, Spec: want}
}

func ready(is bool) []*v1alpha1.Condition {
	return []*v1alpha1.Condition{{Type: api.Ready, Status: map[bool]string{true: api.True, false: api.False}[is]}}
}

// node returns the node nNUMBER on the droplet of that number.
func node(number int, isReady bool) *v1alpha1.Node {
	return &v1alpha1.Node{
		Metadata: &v1alpha1.ObjectMeta{Name: fmt.Sprint("n", number)},
		Spec:     &v1alpha1.NodeSpec{ProviderId: fmt.Sprint("digitalocean://", number)},
		Status:   &v1alpha1.NodeStatus{Conditions: ready(isReady)},
	}
}

func (s *system) await(name string, holds func(*pool) bool) *pool {
	s.t.Helper()
	return hosttest.Await(s.System, key(name), holds)
}

func activeOn(p *pool) map[string]string {
	found := map[string]string{}
	for ip, s := range p.GetStatus().GetIps() {
		if s.GetState() == "active" {
			found[s.GetNodeName()] = ip
		}
	}
	return found
}

// awaitOn waits until a pool is active on exactly these nodes, checks that the provider agrees, and
// returns the addresses by node.
func (s *system) awaitOn(name string, nodes ...string) map[string]string {
	s.t.Helper()
	found := activeOn(s.await(name, func(p *pool) bool { return slices.Equal(slices.Sorted(maps.Keys(activeOn(p))), nodes) }))
	for n, ip := range found {
		if holder := fmt.Sprint("n", s.cloud.Holder(ip)); holder != n {
			s.t.Fatalf("%s is said to be active on %s, but is on %s", ip, n, holder)
		}
	}
	return found
}

func (s *system) awaitError(name, part string) *pool {
	s.t.Helper()
	return s.await(name, func(p *pool) bool { return !api.IsReady(p) && strings.Contains(p.GetStatus().GetError(), part) })
}

// hold stops the next call of a kind before the cloud applies it, until release is called.
func (s *system) hold(match wire.Match) (arrived <-chan struct{}, release func()) {
	var first sync.Once
	reached, gate := make(chan struct{}), make(chan struct{})
	s.cloud.Before(func(c wire.Call) {
		held := false
		if match(c) {
			first.Do(func() { held = true })
		}
		if held {
			close(reached)
			<-gate
		}
	})
	release = sync.OnceFunc(func() { close(gate) })
	s.t.Cleanup(release)
	return reached, release
}

func (s *system) receive(c <-chan struct{}) {
	s.t.Helper()
	select {
	case <-c:
	case <-bustest.Context(s.t).Done():
		s.t.Fatal("the call never came")
	}
}

// records stands in for the dns service.
type records struct {
	mu      sync.Mutex
	refusal string
}

func (r *records) service() host.Service {
	return host.Service{Name: "dns", Setup: func(env *host.Env) error {
		type run = reconcile.Run[*v1alpha1.DNSRecord]
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.DNSRecord]{
			Reconcile: func(_ context.Context, run *run) error {
				r.mu.Lock()
				defer r.mu.Unlock()
				if r.refusal != "" {
					return errors.New(r.refusal)
				}
				run.Object.Status.Published = &v1alpha1.PublishedRecord{Addresses: run.Object.GetSpec().GetAddresses()}
				return nil
			},
			Plan: func(_ context.Context, run *run) ([]api.Change, error) {
				want := run.Object.GetSpec().GetAddresses()
				if run.Deleting() {
					return []api.Change{{Action: "remove", Target: "www"}}, nil
				} else if slices.Equal(want, run.Object.GetStatus().GetPublished().GetAddresses()) {
					return nil, nil
				}
				return []api.Change{{Action: "set", Target: "www", Detail: strings.Join(want, " ")}}, nil
			},
		})
		return nil
	}}
}

func (r *records) refuse(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = message
}

// record returns the pool's DNSRecord once it has taken up its last intent.
func (s *system) record(name string) *v1alpha1.DNSRecord {
	s.t.Helper()
	return hosttest.Await(s.System, key(name).Child("dnsrecord", ""), func(r *v1alpha1.DNSRecord) bool { return api.IsReady(r) })
}
