package validate

import (
	"cmp"
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// A branch names a container, or with a key a list entry, under the node above it.
type branch struct {
	node *schema.Node
	key  string
}

// work says what is to be checked at and under one node of the new tree.
type work struct {
	// fresh asks for every check, as the node has just come or gone.
	fresh bool
	// due holds checks to run on all their owners' instances here and below.
	due []*check
	// below has the work by child, and then by key; a container's key is empty.
	below map[*schema.Node]map[string]*work
}

var everything = &work{fresh: true}

func (w *work) attach(b branch, child *work) {
	if w.below == nil {
		w.below = map[*schema.Node]map[string]*work{}
	}
	if w.below[b.node] == nil {
		w.below[b.node] = map[string]*work{}
	}
	w.below[b.node][b.key] = child
}

func (w *work) add(checks ...*check) {
	for _, c := range checks {
		if !slices.Contains(w.due, c) {
			w.due = append(w.due, c)
		}
	}
}

// A scheduler compares two trees, and turns their differences into work.
type scheduler struct {
	*dependencies
	// dangling says that the old tree has references that a new node could mend.
	dangling bool
	// shrank is set once a node, configured or default, may have gone.
	shrank bool
	// ancestors holds the work of the nodes being compared, by depth.
	ancestors []*work
}

func schedule(d *dependencies, from, to *tree.Node, faults fault.List) *work {
	s := scheduler{
		dependencies: d,
		dangling:     slices.ContainsFunc(faults, func(f fault.Fault) bool { return f.Rule == fault.Leafref || f.Rule == fault.Instance }),
	}
	w := s.compare(from, to)
	if from != to {
		w.add(d.global...)
	}
	if s.shrank || s.dangling {
		w.add(d.instances...)
	}
	return w
}

func (s *scheduler) alert(changed *schema.Node, onlyGrew bool) {
	s.shrank = s.shrank || s.decisive[changed]
	for _, r := range s.readers[changed] {
		if !r.seeking || !onlyGrew || s.dangling {
			s.ancestors[r.scope].add(r.check)
		}
	}
}

func (s *scheduler) compare(from, to *tree.Node) *work {
	w := &work{}
	s.ancestors = append(s.ancestors, w)
	for x, y := range tree.Pairs(from, to) {
		switch either := cmp.Or(x, y); {
		case either.Atomic():
			if !identical(x, y) {
				s.shrank = s.shrank || y == nil || y.Form() == tree.LeafList
				s.alert(either.Schema(), false)
			}
		case either.Form() == tree.Inner:
			s.inner(w, x, y)
		default:
			for a, b := range tree.Pairs(x, y) {
				s.inner(w, a, b)
			}
			if either.Schema().UserOrdered && !tree.SameKeys(x, y) {
				s.alert(either.Schema(), true)
			}
		}
	}
	s.ancestors = s.ancestors[:len(s.ancestors)-1]
	return w
}

func (s *scheduler) inner(parent *work, x, y *tree.Node) {
	either := cmp.Or(x, y)
	b := branch{either.Schema(), either.Key()}
	if x == nil || y == nil {
		s.shrank = s.shrank || y == nil || b.node.Implicit()
		s.alert(b.node, x == nil && b.node.Kind == schema.List)
		parent.attach(b, everything)
	} else if w := s.compare(x, y); w.due != nil || w.below != nil {
		parent.attach(b, w)
	}
}

// identical is stricter than tree.Equal: the member of a union that holds a text can matter to a check.
func identical(a, b *tree.Node) bool {
	return a != nil && b != nil && a.Value() == b.Value() && slices.EqualFunc(a.Children(), b.Children(), identical)
}
