package merge

import (
	"iter"
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Setters returns the intents that set the node at path, the strongest first. Of a leaf in the
// merged tree, the first is the owner.
func (s Set) Setters(path schema.Path) []Intent {
	return slices.DeleteFunc(slices.Clone(s.intents), func(in Intent) bool { return in.Tree.Find(path) == nil })
}

func (s Set) owner(path schema.Path) Intent {
	return s.strongest(func(root *tree.Node) bool { return root.Find(path) != nil })
}

func (s Set) strongest(has func(root *tree.Node) bool) Intent {
	return s.intents[slices.IndexFunc(s.intents, func(in Intent) bool { return has(in.Tree) })]
}

// Owned is a leaf of the merged tree, in the sense of tree.Node.Leaves, with its owner.
type Owned struct {
	Path  schema.Path
	Node  *tree.Node
	Owner Intent
}

// Blame yields every leaf of the merged tree, in order.
func (s Set) Blame() iter.Seq[Owned] {
	return func(yield func(Owned) bool) {
		// A merge shares the winners' nodes, so a node's identity tells its owner.
		owners := map[*tree.Node]int{}
		for i, in := range slices.Backward(s.intents) {
			for _, n := range in.Tree.Leaves(nil) {
				owners[n] = i
			}
		}
		for path, n := range s.root.Leaves(nil) {
			var owner Intent
			if i, ok := owners[n]; ok {
				owner = s.intents[i]
			} else {
				owner = s.owner(path)
			}
			if !yield(Owned{path, n, owner}) {
				return
			}
		}
	}
}

// Overruled is a place where the merged tree is not as an intent wants it.
type Overruled struct {
	Path schema.Path
	// Wanted and Merged are leaves, or user-ordered lists that differ in order. Merged is nil if
	// another case of a choice has won.
	Wanted, Merged *tree.Node
	Winner         Intent
	// Tie says that the winner has the same priority, and won by age or name.
	Tie bool
}

// Overruled returns the places where one of the set's Intents has lost.
func (s Set) Overruled(in Intent) []Overruled {
	l := losses{set: s, loser: in}
	l.compare(nil, l.loser.Tree, s.root)
	return l.found
}

type losses struct {
	set   Set
	loser Intent
	found []Overruled
}

func (l *losses) add(path schema.Path, wanted, merged *tree.Node, winner Intent) {
	l.found = append(l.found, Overruled{path, wanted, merged, winner, winner.Priority == l.loser.Priority})
}

func (l *losses) compare(path schema.Path, wanted, merged *tree.Node) {
	switch {
	case wanted == nil || wanted == merged:
	case wanted.Atomic():
		if !tree.Equal(wanted, merged) {
			l.add(path, wanted, merged, l.set.owner(path))
		}
	case wanted.Form() == tree.List:
		l.compareLists(path, wanted, merged)
	default:
		for _, c := range wanted.Children() {
			if other := merged.Child(c.Schema()); other != nil {
				l.compare(c.PathUnder(path), c, other)
			} else {
				l.lostCase(path, c, merged)
			}
		}
	}
}

func (l *losses) compareLists(path schema.Path, wanted, merged *tree.Node) {
	inOrder, last := true, -1
	for _, entry := range wanted.Children() {
		i := merged.IndexOf(entry.Key())
		l.compare(entry.PathUnder(path), entry, merged.Children()[i])
		inOrder, last = inOrder && i > last, i
	}
	if !inOrder {
		// No single intent need have fixed the order, so this names the strongest with a say in it.
		l.add(path, wanted, merged, l.set.strongest(func(root *tree.Node) bool {
			return slices.ContainsFunc(root.Find(path).Children(), func(e *tree.Node) bool { return wanted.Entry(e.Key()) != nil })
		}))
	}
}

// lostCase reports a member of the inner node at path, which a rival case has kept out of merged.
func (l *losses) lostCase(path schema.Path, member, merged *tree.Node) {
	choice := member.Schema().Within.Within
	for merged.FirstIn(choice) == nil {
		choice = choice.Within.Within
	}
	winner := l.set.strongest(func(root *tree.Node) bool { return root.Find(path).FirstIn(choice) != nil })
	for at, leaf := range member.Leaves(member.PathUnder(path)) {
		l.add(at, leaf, nil, winner)
	}
}
