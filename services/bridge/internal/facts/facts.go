// Package facts publishes a cluster's Nodes, Pods and workloads, and vouches for the freshness of
// the first two.
package facts

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/table"
)

// Fact is all that is cached of a Node, Pod or workload.
type Fact struct {
	data []byte
	// Meta is there for a Node only.
	Meta *kube.Meta
	// Owner and Starts are there for a Pod only.
	Owner  usage.Owner
	Starts []Start
}

// published is what the stream has under a fact's subject.
type published struct {
	seq uint64
	// digest is zero unless the message is a fact from a bridge.
	digest [sha256.Size]byte
}

// Publisher carries the facts over.
type Publisher struct {
	Nodes, Pods *kube.Cache[*Fact]
	// Synced is open while this replica vouches for the facts.
	Synced *gate.Gate

	bus    mirror.Bus
	verify func(context.Context) error
	stream *mirror.Mirror[published]
	mark   *mirror.Mirror[mark]
}

var errNotSynced = errors.New("the facts are not synced")

// New declares the publisher's caches and mirrors. Verify is the probe of the API server.
func New(b mirror.Bus, cluster kube.Watched, verify func(context.Context) error) *Publisher {
	p := &Publisher{
		Nodes:  kube.NewCache(cluster, api.KindFor[*v1alpha1.Node](), "", decode),
		Pods:   kube.NewCache(cluster, api.KindFor[*v1alpha1.Pod](), "", decode),
		Synced: gate.Closed(errNotSynced), bus: b, verify: verify,
		stream: mirror.New(b, bus.Source{Stream: bus.Facts, Filter: bus.FactSpace.Filter(api.Key{Cluster: b.Cluster})}, parsePublished),
		mark:   mirror.New(b, bus.Source{Stream: bus.Facts, Filter: bus.SyncMarkPrefix + b.Cluster}, parseMark),
	}
	b.Go(p.Nodes.Run)
	b.Go(p.Pods.Run)
	return p
}

// Needs returns what Run relies on.
func (p *Publisher) Needs() []*gate.Gate {
	return []*gate.Gate{p.Nodes.Up, p.Pods.Up, p.stream.Current, p.mark.Current}
}

func decode(key api.Key, meta *kube.Meta, raw []byte) (*Fact, error) {
	kind := api.KindByToken(key.Kind)
	// One odd field of one Pod must not stop all facts, and the rest of it has been read.
	obj, _ := kind.Unmarshal(raw)
	msg, err := bus.FactMsg(key, obj, bus.Bridge)
	if kind.Namespaced {
		fact := &Fact{data: slices.Clone(msg.Data)}
		if pod, ok := obj.(*v1alpha1.Pod); ok {
			fact.notePod(pod)
		}
		return fact, err
	}
	meta.Labels = nil
	return &Fact{data: msg.Data, Meta: meta}, err
}

func parsePublished(e bus.Entry) (api.Key, published, error) {
	_, key, err := bus.ParseSubject(e.Subject)
	p := published{seq: e.Seq}
	if bus.Origin(e.Header.Get(bus.OriginHeader)) == bus.Bridge && len(e.Data) > 0 {
		p.digest = sha256.Sum256(e.Data)
	}
	return key, p, err
}

// compare returns what the stream has, what it should have, and whether they differ. A fact that
// Kubernetes lacks differs only if a bridge published it.
func (p *Publisher) compare(cache *kube.Cache[*Fact], key api.Key) (has published, want *Fact, differ bool) {
	var digest [sha256.Size]byte
	if has, want = p.stream.Get(key), cache.Get(key); want != nil {
		digest = sha256.Sum256(want.data)
	}
	return has, want, digest != has.digest
}

func (p *Publisher) differences(cache *kube.Cache[*Fact]) []api.Key {
	stored := slices.DeleteFunc(p.stream.Keys(), func(key api.Key) bool { return key.Kind != cache.Kind.Token })
	return slices.DeleteFunc(table.Union(cache.Keys(), stored), func(key api.Key) bool {
		_, _, differ := p.compare(cache, key)
		return !differ
	})
}

func (p *Publisher) publish(ctx context.Context, cache *kube.Cache[*Fact], key api.Key) error {
	return mirror.Settle(func() (uint64, error) {
		has, want, differ := p.compare(cache, key)
		switch {
		case !differ:
			return 0, nil
		case want == nil:
			return p.stream.Swap(ctx, bus.FactTombstone(key), has.seq)
		}
		msg := bus.NewMsg(bus.FactSpace.Subject(key), want.data)
		msg.Header.Set(bus.OriginHeader, string(bus.Bridge))
		return p.stream.Swap(ctx, msg, has.seq)
	})
}
