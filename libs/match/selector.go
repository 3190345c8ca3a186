package match

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// selector is a compiled Match.
type selector struct {
	topic       string
	match       *v1alpha1.Match
	nodes, pods labels.Selector
}

// anywhere is the anchor of a selector that requires no particular label.
const anywhere = ""

func compile(topic string, m *v1alpha1.Match) (s *selector, err error) {
	s = &selector{topic: topic, match: m}
	if s.nodes, err = labels.Parse(m.GetNodeLabel()); err != nil {
		return nil, fmt.Errorf("match.nodeLabel: %w", err)
	}
	if s.pods, err = labels.Parse(m.GetPodLabel()); err != nil {
		return nil, fmt.Errorf("match.podLabel: %w", err)
	}
	return s, nil
}

func (s *selector) needsPod() bool {
	return s.match.GetPodLabel() != "" || s.match.GetPodNamespace() != ""
}

// takesNode applies all but the pod rules. The node may be nil.
func (s *selector) takesNode(n *Node) bool {
	if n == nil || n.Deleting || (!n.Ready && !s.match.GetIncludeNotReady()) || !s.nodes.Matches(labels.Set(n.Labels)) {
		return false
	}
	return !slices.ContainsFunc(n.Taints, func(t *v1alpha1.Taint) bool { return !s.tolerates(t) })
}

func (s *selector) tolerates(taint *v1alpha1.Taint) bool {
	// These only repeat that a node is not Ready.
	if key := taint.GetKey(); s.match.GetIncludeNotReady() && (key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable") {
		return true
	}
	return slices.ContainsFunc(s.match.GetTolerations(), func(t *v1alpha1.Toleration) bool {
		return (t.GetEffect() == "" || t.GetEffect() == taint.GetEffect()) &&
			(t.GetKey() == "" || t.GetKey() == taint.GetKey()) &&
			(t.GetOperator() == "Exists" || t.GetValue() == taint.GetValue())
	})
}

// takesPod takes nil for no pod.
func (s *selector) takesPod(p *pod) bool {
	ns := s.match.GetPodNamespace()
	return p != nil && (ns == "" || ns == p.namespace) && s.pods.Matches(labels.Set(p.labels))
}

// nodeAnchors returns labels of which every matching node has one. They let a change find the few
// selectors that it can concern, and a selector the few nodes that it can take.
func (s *selector) nodeAnchors() []string { return anchors(s.nodes, anywhere) }

// podAnchors is nodeAnchors for pods, where the namespace can serve too.
func (s *selector) podAnchors() []string {
	if !s.needsPod() {
		return nil
	}
	return anchors(s.pods, s.match.GetPodNamespace())
}

func anchors(sel labels.Selector, otherwise string) (pairs []string) {
	requirements, _ := sel.Requirements()
	for _, r := range requirements {
		if op := r.Operator(); op == selection.Equals || op == selection.DoubleEquals || op == selection.In {
			for value := range r.Values() {
				pairs = append(pairs, r.Key()+"="+value)
			}
			return pairs
		}
	}
	return []string{otherwise}
}

// anchorsOf returns every anchor under which something with these labels can be wanted.
func anchorsOf(labels map[string]string, more ...string) []string {
	more = append(more, anywhere)
	for key, value := range labels {
		more = append(more, key+"="+value)
	}
	return more
}
