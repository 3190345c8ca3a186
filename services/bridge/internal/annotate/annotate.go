// Package annotate writes on each Node the floating addresses that are active on it.
package annotate

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/bridge/internal/facts"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/objects"
	"keelson.dev/keelson/services/bridge/internal/table"
	"keelson.dev/keelson/services/bridge/internal/work"
)

const (
	floatingIP = api.Group + "/floating-ip"
	flipopIP   = "flipop.digitalocean.com/ipv4-reserved-ip"
	writers    = 4
	// lostFor is how long a pool counts after its record has vanished. A pool that is deleted says so
	// in its last record, so this one was lost with its stream, and is about to be written again.
	lostFor = 10 * time.Minute
)

// Annotator follows the pools of one cluster, whatever their origin.
type Annotator struct {
	client  *kube.Client
	nodes   *kube.Cache[*facts.Fact]
	records *mirror.Mirror[*objects.Record]
	pools   *table.Table[*objects.Record]
	log     *zap.Logger

	mu sync.Mutex
	// active counts, by node and address, the pools that say that the address is there.
	active map[string]map[string]int
}

// New must be called before the mirror runs.
func New(client *kube.Client, nodes *kube.Cache[*facts.Fact], records *mirror.Mirror[*objects.Record], log *zap.Logger) *Annotator {
	a := &Annotator{client: client, nodes: nodes, records: records, pools: records.Lingering(lostFor), log: log, active: map[string]map[string]int{}}
	a.pools.Listen(func(_ api.Key, old, now *objects.Record) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.count(now, 1)
		a.count(old, -1)
	})
	return a
}

func (a *Annotator) count(pool *objects.Record, by int) {
	for address, node := range pool.FloatingIPs() {
		if a.active[node] == nil {
			a.active[node] = map[string]int{}
		}
		if a.active[node][address] += by; a.active[node][address] == 0 {
			delete(a.active[node], address)
		}
		if len(a.active[node]) == 0 {
			delete(a.active, node)
		}
	}
}

// Needs returns what Run relies on.
func (a *Annotator) Needs() []*gate.Gate { return []*gate.Gate{a.nodes.Up, a.records.Current} }

// Run keeps the annotations right until the context ends.
func (a *Annotator) Run(ctx context.Context) error {
	queue := work.NewQueue(a.log, work.Patient)
	defer queue.Stop()
	defer a.nodes.Notify(queue.Add)()
	defer a.pools.Listen(func(pool api.Key, old, now *objects.Record) {
		for _, version := range []*objects.Record{old, now} {
			for _, node := range version.FloatingIPs() {
				queue.Add(api.Key{Kind: a.nodes.Kind.Token, Cluster: pool.Cluster, Name: node})
			}
		}
	})()
	for _, key := range a.nodes.Keys() {
		queue.Add(key)
	}
	queue.Start(ctx, writers, a.sync)
	<-ctx.Done()
	return nil
}

func (a *Annotator) sync(ctx context.Context, key api.Key) error {
	a.client.GiveWay(ctx)
	node := a.nodes.Get(key)
	if node == nil || node.Meta.Outdated() {
		return nil
	}
	a.mu.Lock()
	addresses := slices.Sorted(maps.Keys(a.active[key.Name]))
	a.mu.Unlock()
	changes := decide(node.Meta.Annotations, addresses)
	if len(changes) == 0 {
		return nil
	}
	_, err := a.client.Annotate(ctx, a.nodes.Kind, node.Meta, changes)
	return err
}

// decide returns the annotations to change, with an empty value for one to remove. The two are
// written together, so flipop's is ours only if its address is in our own.
func decide(has map[string]string, addresses []string) map[string]string {
	want := map[string]string{floatingIP: strings.Join(addresses, ",")}
	if theirs := has[flipopIP]; theirs == "" || slices.Contains(strings.Split(has[floatingIP], ","), theirs) {
		want[flipopIP] = firstIPv4(addresses)
	}
	maps.DeleteFunc(want, func(name, value string) bool { return has[name] == value })
	return want
}

func firstIPv4(addresses []string) string {
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address); err == nil && ip.Is4() {
			return address
		}
	}
	return ""
}
