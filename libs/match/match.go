// Package match finds the nodes that a Match selects. It mirrors the Node and Pod facts of all
// clusters, and runs an object again only when a change alters what it has selected.
package match

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
)

// Nodes is safe for concurrent use.
type Nodes struct {
	rt *reconcile.Runtime

	mu       sync.Mutex
	clusters map[string]*cluster
}

// Watch declares the mirror of the facts.
func Watch(rt *reconcile.Runtime) *Nodes {
	n := &Nodes{rt: rt, clusters: map[string]*cluster{}}
	rt.Feed(bus.FeedConfig{Source: bus.Source{Stream: bus.Facts, Filter: string(bus.FactSpace) + ".>"}, Handle: n.factChanged, Current: n.resumed})
	rt.Feed(bus.FeedConfig{Source: bus.Source{Stream: bus.Live, Filter: bus.PulsePrefix + "*"}, Handle: n.pulsed, Current: n.resumed})
	rt.Go(n.tend)
	return n
}

// Select returns the nodes of one cluster that match, by name. A nil Match selects every healthy
// node, and m.Clusters is left to the caller. While the cluster's facts are stale there is an error
// instead, which the reconciler should return without having moved or removed anything. The loss of
// a selected node runs the reader urgently.
func (n *Nodes) Select(r reconcile.Reader, cluster string, m *v1alpha1.Match) ([]*Node, error) {
	id, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	topic := "match " + cluster + " " + string(id)
	r.DependOn(topic)
	r.DependOn(trustTopic(cluster))
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.cluster(cluster)
	if err := c.objection(cluster); err != nil {
		return nil, err
	}
	s := c.selectors[topic]
	if s == nil {
		if s, err = compile(topic, proto.CloneOf(m)); err != nil {
			return nil, err
		}
		c.addSelector(s)
	}
	return c.selected(s), nil
}

// OnMachine returns the nodes, matching or not, whose Machine is this one. There is mostly one or none.
func (n *Nodes) OnMachine(r reconcile.Reader, cluster, machine string) []*Node {
	r.DependOn(machineTopic(cluster, machine))
	n.mu.Lock()
	defer n.mu.Unlock()
	return byName(slices.Collect(maps.Keys(n.cluster(cluster).nodesByMachine[machine])))
}

func trustTopic(cluster string) string            { return "trust " + cluster }
func machineTopic(cluster, machine string) string { return "machine " + cluster + " " + machine }

func (n *Nodes) cluster(name string) *cluster {
	c := n.clusters[name]
	if c == nil {
		c = newCluster()
		n.clusters[name] = c
	}
	return c
}

// update changes a cluster, and then tells those whom it concerns.
func (n *Nodes) update(name string, change func(*cluster) []news) {
	n.mu.Lock()
	c := n.cluster(name)
	changes := change(c)
	if c.judge(time.Now()) {
		changes = append(changes, news{topic: trustTopic(name)})
	}
	n.mu.Unlock()
	for _, change := range changes {
		if change.loss {
			n.rt.ChangedUrgently(change.topic)
		} else {
			n.rt.Changed(change.topic)
		}
	}
}

func (n *Nodes) factChanged(e bus.Entry) {
	if name, synced, ok := bus.ParseSyncMark(e); ok {
		n.update(name, func(c *cluster) []news {
			// A mark that is lost leaves the cluster a bridged one. Only a tombstone frees it.
			if e.Gone() {
				c.synced = false
			} else if c.mark, c.synced = e.Seq, synced; e.Header.Get(bus.OpHeader) != "" {
				c.freshness = freshness{trust: c.trust}
			}
			return nil
		})
		return
	}
	if _, key, err := bus.ParseSubject(e.Subject); err == nil && key.Kind != "node" && key.Kind != "pod" {
		return
	}
	fact, err := bus.ParseFact(e)
	if err != nil {
		if !e.Gone() {
			n.rt.Log.Warn("ignoring a fact that cannot be read", zap.String("subject", e.Subject), zap.Error(err))
		}
		return
	}
	n.update(fact.Key.Cluster, func(c *cluster) []news {
		if fact.Key.Kind == "pod" {
			p, _ := fact.Object.(*v1alpha1.Pod)
			return c.setPod(fact.Key.Namespace+"/"+fact.Key.Name, newPod(p))
		}
		var now *Node
		if node, ok := fact.Object.(*v1alpha1.Node); ok {
			now = NewNode(node)
		}
		old := c.nodes[fact.Key.Name]
		changes := c.setNode(fact.Key.Name, now)
		for _, version := range []*Node{old, now} {
			if version != nil {
				changes = append(changes, news{topic: machineTopic(fact.Key.Cluster, version.Machine())})
			}
		}
		return changes
	})
}

func (n *Nodes) pulsed(e bus.Entry) {
	name, mark := bus.ParsePulse(e)
	n.update(name, func(c *cluster) []news {
		if c.pulseMark = mark; mark != 0 {
			c.pulseAt = time.Now().Add(-e.Age)
		} else if c.mark == 0 {
			c.pulseAt = time.Time{}
		}
		return nil
	})
}

// resumed gives the bridges time after an outage, which will have silenced them too.
func (n *Nodes) resumed(bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.clusters {
		c.doubtful = time.Now()
	}
}

// tend lets pulses run out, and forgets the selectors that nobody reads any more.
func (n *Nodes) tend(ctx context.Context) error {
	for tick := 1; bus.Sleep(ctx, 500*time.Millisecond); tick++ {
		if !n.rt.Ready() {
			continue
		}
		n.mu.Lock()
		names := slices.Collect(maps.Keys(n.clusters))
		n.mu.Unlock()
		for _, name := range names {
			n.update(name, func(c *cluster) []news {
				if tick%120 == 0 {
					for topic, s := range c.selectors {
						if !n.rt.Watched(topic) {
							c.removeSelector(s)
						}
					}
				}
				return nil
			})
		}
	}
	return nil
}
