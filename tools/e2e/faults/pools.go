package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/wire"
)

// Pools is ipam's workload: nodes fail, and pools grow, shrink, go and come back. The pools of one
// region only ever grow, so any release there is of an address that was made twice or is still needed.
type Pools struct {
	Cloud *digitalocean.Cloud
	// Steady leaves out the changes.
	Steady bool

	server  *httptest.Server
	decoy   string
	desired [pools]int32
	// down has, for each pool, the one of its nodes that is not Ready.
	down [pools]int

	mu      sync.Mutex
	regions map[string]string
}

const (
	pools, nodesInAPool = 4, 5
	growing, churning   = "nyc3", "ams3"
)

func regionOf(pool int) string { return []string{growing, churning}[pool%2] }

// Open implements Workload.
func (p *Pools) Open(context.Context, *Trial) ([]Program, error) {
	p.Cloud, p.regions = digitalocean.New(), map[string]string{}
	p.Cloud.SetLatency(10 * time.Millisecond)
	p.decoy = p.Cloud.Reserve(growing)
	p.Cloud.After(func(wire.Call) {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, ip := range p.Cloud.ReservedIPs() {
			p.regions[ip.IP] = ip.Region
		}
	})
	p.server = httptest.NewServer(p.Cloud)
	return []Program{p.Program()}, nil
}

// Program returns how ipam is run.
func (p *Pools) Program() Program {
	return Program{
		Binary: "keelson-ipam", Replicas: 2,
		Args: []string{"--default-account-tenants=*/*", "--ipam-check-interval=2s", "--ipam-settle-time=2s"},
		Env:  peer.DigitalOceanAt(p.server.URL),
	}
}

// Close implements Workload.
func (p *Pools) Close() { p.server.Close() }

// Node returns the fact of a node of a pool.
func Node(name, pool, providerID string, ready bool) *v1alpha1.Node {
	status := map[bool]string{true: api.True, false: api.False}[ready]
	return &v1alpha1.Node{
		Metadata: &v1alpha1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pool}},
		Spec:     &v1alpha1.NodeSpec{ProviderId: providerID},
		Status:   &v1alpha1.NodeStatus{Conditions: []*v1alpha1.Condition{{Type: api.Ready, Status: status}}},
	}
}

func machine(pool, node int) int { return 100*(pool+1) + node }

func (p *Pools) stateNodes(ctx context.Context, t *Trial, pool int) error {
	var nodes []api.Object
	for i := range nodesInAPool {
		id := machine(pool, i)
		nodes = append(nodes, Node(fmt.Sprint("node-", id), fmt.Sprint(pool), fmt.Sprint("digitalocean://", id), i != p.down[pool]))
	}
	return t.State(ctx, nodes...)
}

func (p *Pools) pool(i int) *v1alpha1.FloatingIPPool {
	return &v1alpha1.FloatingIPPool{Metadata: &v1alpha1.ObjectMeta{Name: fmt.Sprint("pool-", i)}, Spec: &v1alpha1.FloatingIPPoolSpec{
		Provider: "digitalocean", Region: regionOf(i), DesiredIps: p.desired[i], DeletionPolicy: "Delete",
		Match:        &v1alpha1.Match{NodeLabel: fmt.Sprint("pool=", i)},
		DnsRecordSet: &v1alpha1.DNSRecordSet{Provider: "builtin", Zone: "pools.test", RecordName: fmt.Sprint("pool-", i)},
	}}
}

// Prepare implements Workload.
func (p *Pools) Prepare(ctx context.Context, t *Trial) (err error) {
	for i := range pools {
		for node := range nodesInAPool {
			p.Cloud.AddDroplet(machine(i, node), regionOf(i))
		}
		p.desired[i] = 1
		err = errors.Join(err, p.stateNodes(ctx, t, i), t.Apply(ctx, p.pool(i)))
	}
	return err
}

// Step implements Workload.
func (p *Pools) Step(ctx context.Context, t *Trial, rng *rand.Rand) error {
	switch i, dice := rng.IntN(pools), rng.IntN(12); {
	case p.Steady || dice > 6:
		return nil
	case dice > 2:
		p.down[i] = rng.IntN(nodesInAPool)
		return p.stateNodes(ctx, t, i)
	case regionOf(i) == growing:
		p.desired[i] = min(p.desired[i]+int32(dice/2), nodesInAPool-1)
		return t.Apply(ctx, p.pool(i))
	case dice == 0:
		return t.Delete(ctx, t.Key(p.pool(i)))
	default:
		p.desired[i] = 1 + rng.Int32N(nodesInAPool-1)
		return t.Apply(ctx, p.pool(i))
	}
}

// Check implements Workload.
func (p *Pools) Check(ctx context.Context, t *Trial, records []*bus.Record) (err error) {
	for _, call := range p.Cloud.Calls(wire.Route(http.MethodDelete, "/v2/reserved_ips/*")) {
		p.mu.Lock()
		region := p.regions[path.Base(call.Path)]
		p.mu.Unlock()
		if call.Status < 300 && region == growing {
			return Violated("at %s, %s released an address that was made twice or is still needed", call.Time.Format("15:04:05.000"), call)
		}
	}
	// Direct facts that went with their stream are their producer's to state again.
	if nodes, _ := t.List(ctx, api.Key{Kind: "node", Cluster: api.DefaultCluster}); t.deleted == bus.Facts && len(nodes) < pools*nodesInAPool {
		for i := range pools {
			err = errors.Join(err, p.stateNodes(ctx, t, i))
		}
	}
	holders := p.Cloud.Holders()
	if holder, there := holders[p.decoy]; !there || holder != 0 {
		return Violated("the address %s, which is not Keelson's, was taken or released", p.decoy)
	}
	delete(holders, p.decoy)
	for _, rec := range records {
		pool, ok := rec.Object.(*v1alpha1.FloatingIPPool)
		if !ok {
			continue
		}
		if len(pool.GetStatus().GetIps()) != int(pool.GetSpec().GetDesiredIps()) {
			err = errors.Join(err, fmt.Errorf("%s has the addresses %v", rec.Key, pool.GetStatus().GetIps()))
		}
		for ip, status := range pool.GetStatus().GetIps() {
			if holder := holders[ip]; status.GetState() != "active" || status.GetNodeName() != fmt.Sprint("node-", holder) || holder%100 == p.down[holder/100-1] {
				err = errors.Join(err, fmt.Errorf("%s says of %s %v, and the cloud has it on %d", rec.Key, ip, status, holder))
			}
			delete(holders, ip)
		}
	}
	if len(holders) > 0 {
		err = errors.Join(err, fmt.Errorf("leaked: %v", holders))
	}
	return err
}
