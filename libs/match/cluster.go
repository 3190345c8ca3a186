package match

import (
	"maps"
	"slices"
	"strings"
)

// multimap holds a set of values under each key.
type multimap[V comparable] map[string]map[V]struct{}

func (m multimap[V]) add(v V, keys ...string) {
	for _, k := range keys {
		if m[k] == nil {
			m[k] = map[V]struct{}{}
		}
		m[k][v] = struct{}{}
	}
}

func (m multimap[V]) remove(v V, keys ...string) {
	for _, k := range keys {
		if delete(m[k], v); len(m[k]) == 0 {
			delete(m, k)
		}
	}
}

func (m multimap[V]) union(keys []string) map[V]struct{} {
	all := map[V]struct{}{}
	for _, k := range keys {
		maps.Copy(all, m[k])
	}
	return all
}

// cluster is one cluster's nodes and pods, and the selectors that are asked of them.
type cluster struct {
	nodes                        map[string]*Node
	nodesByLabel, nodesByMachine multimap[*Node]
	pods                         map[string]*pod
	podsByNode                   multimap[*pod]

	selectors                   map[string]*selector
	nodeSelectors, podSelectors multimap[*selector]

	freshness
}

func newCluster() *cluster {
	return &cluster{
		nodes: map[string]*Node{}, nodesByLabel: multimap[*Node]{}, nodesByMachine: multimap[*Node]{},
		pods: map[string]*pod{}, podsByNode: multimap[*pod]{},
		selectors: map[string]*selector{}, nodeSelectors: multimap[*selector]{}, podSelectors: multimap[*selector]{},
	}
}

// news says that a selector's result has changed, and whether it has lost a node.
type news struct {
	topic string
	loss  bool
}

func (c *cluster) addSelector(s *selector) {
	c.selectors[s.topic] = s
	c.nodeSelectors.add(s, s.nodeAnchors()...)
	c.podSelectors.add(s, s.podAnchors()...)
}

func (c *cluster) removeSelector(s *selector) {
	delete(c.selectors, s.topic)
	c.nodeSelectors.remove(s, s.nodeAnchors()...)
	c.podSelectors.remove(s, s.podAnchors()...)
}

func (c *cluster) matches(s *selector, n *Node) bool {
	if !s.takesNode(n) {
		return false
	}
	if !s.needsPod() {
		return true
	}
	for p := range c.podsByNode[n.Name] {
		if s.takesPod(p) {
			return true
		}
	}
	return false
}

func (c *cluster) selected(s *selector) (nodes []*Node) {
	for n := range c.nodesByLabel.union(s.nodeAnchors()) {
		if c.matches(s, n) {
			nodes = append(nodes, n)
		}
	}
	return byName(nodes)
}

func byName(nodes []*Node) []*Node {
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// setNode takes nil for a node that is no more.
func (c *cluster) setNode(name string, now *Node) (changes []news) {
	old := c.nodes[name]
	var anchors []string
	if delete(c.nodes, name); old != nil {
		anchors = anchorsOf(old.Labels)
		c.nodesByLabel.remove(old, anchors...)
		c.nodesByMachine.remove(old, old.Machine())
	}
	if now != nil {
		c.nodes[name] = now
		c.nodesByLabel.add(now, anchorsOf(now.Labels)...)
		c.nodesByMachine.add(now, now.Machine())
		anchors = anchorsOf(now.Labels, anchors...)
	}
	for s := range c.nodeSelectors.union(anchors) {
		if was, is := c.matches(s, old), c.matches(s, now); was != is || (is && !sameUse(old, now)) {
			changes = append(changes, news{s.topic, !is})
		}
	}
	return changes
}

// sameUse reports whether two versions of a node are the same to those who have selected it.
func sameUse(a, b *Node) bool {
	return a.ProviderID == b.ProviderID && a.Region == b.Region && a.Zone == b.Zone && a.Ready == b.Ready &&
		slices.Equal(a.ExternalIPs, b.ExternalIPs) && slices.Equal(a.InternalIPs, b.InternalIPs)
}

// setPod takes nil for a pod that is no more, or does not count.
func (c *cluster) setPod(id string, now *pod) (changes []news) {
	old := c.pods[id]
	type probe struct {
		selector *selector
		node     *Node
	}
	before := map[probe]bool{}
	for _, p := range []*pod{old, now} {
		if p == nil || len(c.podSelectors) == 0 {
			continue
		}
		for s := range c.podSelectors.union(anchorsOf(p.labels, p.namespace)) {
			if s.takesPod(p) {
				before[probe{s, c.nodes[p.node]}] = c.matches(s, c.nodes[p.node])
			}
		}
	}
	if delete(c.pods, id); old != nil {
		c.podsByNode.remove(old, old.node)
	}
	if now != nil {
		c.pods[id] = now
		c.podsByNode.add(now, now.node)
	}
	for p, was := range before {
		if c.matches(p.selector, p.node) != was {
			changes = append(changes, news{p.selector.topic, was})
		}
	}
	return changes
}
