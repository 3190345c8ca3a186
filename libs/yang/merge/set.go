// Package merge combines prioritised intents into one configuration, leaf by leaf. The result
// depends only on the intents, never on the order in which they came.
package merge

import (
	"cmp"
	"slices"
	"time"

	"keelson.dev/keelson/libs/yang/tree"
)

// Intent is what one owner wants a device's configuration to hold.
type Intent struct {
	// Name identifies the intent in a Set.
	Name string
	// Priority ranks intents, the lower number first. Created and then Name break ties.
	Priority int64
	Created  time.Time
	Tree     *tree.Node
}

func compare(a, b Intent) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}

// Set is a number of intents and their merged configuration. It is immutable, and the zero Set is empty.
type Set struct {
	// intents has the strongest first.
	intents []Intent
	root    *tree.Node
}

// New merges intents with distinct names.
func New(intents ...Intent) Set {
	s := Set{intents: slices.SortedFunc(slices.Values(intents), compare)}
	s.root = combine(s.trees(), revision{})
	return s
}

// Tree returns the merged configuration, which holds no defaults.
func (s Set) Tree() *tree.Node { return s.root }

// Intents returns the intents, the strongest first. The slice is read-only.
func (s Set) Intents() []Intent { return s.intents }

func (s Set) index(name string) int {
	return slices.IndexFunc(s.intents, func(in Intent) bool { return in.Name == name })
}

func (s Set) trees() []*tree.Node {
	return present(s.intents, func(in Intent) *tree.Node { return in.Tree })
}

// With adds an intent, or replaces the one of its name. Only what the two hold is merged again.
func (s Set) With(in Intent) Set {
	if at, sameRank := slices.BinarySearchFunc(s.intents, in, compare); sameRank {
		return s.revised(slices.Replace(slices.Clone(s.intents), at, at+1, in), s.intents[at].Tree, in.Tree)
	}
	s = s.Without(in.Name)
	at, _ := slices.BinarySearchFunc(s.intents, in, compare)
	return s.revised(slices.Insert(slices.Clone(s.intents), at, in), nil, in.Tree)
}

// Without removes an intent, if the set has it. Weaker intents' values come back.
func (s Set) Without(name string) Set {
	at := s.index(name)
	if at < 0 {
		return s
	}
	return s.revised(slices.Delete(slices.Clone(s.intents), at, at+1), s.intents[at].Tree, nil)
}

func (s Set) revised(intents []Intent, before, after *tree.Node) Set {
	next := Set{intents: intents}
	next.root = combine(next.trees(), revision{s.root, before, after})
	return next
}

// present maps a slice to nodes, leaving out the absent ones.
func present[T any](from []T, node func(T) *tree.Node) []*tree.Node {
	var nodes []*tree.Node
	for _, v := range from {
		if n := node(v); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
