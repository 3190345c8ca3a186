package bus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
)

// Cluster is what the bridge of one cluster last said.
type Cluster struct {
	Name    string
	Synced  bool
	MarkAge time.Duration
	// Pulsed says whether there is a pulse at all.
	Pulsed   bool
	PulseAge time.Duration
}

// Alive reports whether the bridge has a recent pulse.
func (c Cluster) Alive() bool { return c.Pulsed && c.PulseAge < PulseTimeout }

// Clusters returns the clusters that have, or had, a bridge.
func (c *Conn) Clusters(ctx context.Context) ([]Cluster, error) {
	clusters := map[string]Cluster{}
	err := c.Scan(ctx, Source{Stream: Facts, Filter: SyncMarkPrefix + "*"}, func(e Entry) error {
		if name, synced, _ := ParseSyncMark(e); e.Header.Get(OpHeader) == "" && (api.Key{Kind: "node", Cluster: name, Name: "n"}).Check() == nil {
			clusters[name] = Cluster{Name: name, Synced: synced, MarkAge: e.Age}
		}
		return nil
	})
	if err != nil || len(clusters) == 0 {
		return nil, err
	}
	err = c.Scan(ctx, Source{Stream: Live, Filter: PulsePrefix + "*"}, func(e Entry) error {
		name, _ := ParsePulse(e)
		if cluster, known := clusters[name]; known {
			cluster.Pulsed, cluster.PulseAge = true, e.Age
			clusters[name] = cluster
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(clusters), func(a, b Cluster) int { return strings.Compare(a.Name, b.Name) }), err
}

// ForgetCluster frees a cluster's name for direct facts, or for the bridge of another cluster. It
// removes the binding and what the old bridge published. Objects stay in force.
func (c *Conn) ForgetCluster(ctx context.Context, cluster string) error {
	if err := c.DropBridgedFacts(ctx, cluster); err != nil {
		return err
	}
	tombstone := FactTombstone(api.Key{})
	tombstone.Subject = SyncMarkPrefix + cluster
	for _, msg := range []*nats.Msg{Expire(Pulse(cluster, 0), time.Minute), tombstone} {
		if _, err := c.Append(ctx, msg); err != nil {
			return err
		}
	}
	binding, err := c.Last(ctx, Meta, BindingPrefix+cluster)
	if err != nil {
		return err
	}
	return c.Purge(ctx, Meta, binding.Subject, binding.Seq)
}

// DropBridgedFacts removes the Nodes and Pods that a cluster's bridge published, and leaves the
// cluster marked as not synced. A bridge that comes back publishes them again.
func (c *Conn) DropBridgedFacts(ctx context.Context, cluster string) error {
	if _, err := c.Append(ctx, SyncMark(cluster, false)); err != nil {
		return err
	}
	var g errgroup.Group
	g.SetLimit(64)
	src := Source{Stream: Facts, Filter: FactSpace.Filter(api.Key{Cluster: cluster}), HeadersOnly: true}
	err := c.Scan(ctx, src, func(e Entry) error {
		if _, key, err := ParseSubject(e.Subject); err == nil && Origin(e.Header.Get(OriginHeader)) == Bridge {
			g.Go(func() error {
				if _, err := c.Swap(ctx, FactTombstone(key), e.Seq); !errors.Is(err, ErrConflict) {
					return err
				}
				return nil
			})
		}
		return nil
	})
	return errors.Join(err, g.Wait())
}
