package tree

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// Key returns what identifies and sorts a list entry or a value of a leaf-list.
func (n *Node) Key() string {
	if n.form == Value {
		return ExtendKey("", 0, n.value.Text)
	}
	return n.value.Text
}

// position returns the index in Children of the item that is i'th by key.
func (n *Node) position(i int) int {
	if n.byKey != nil {
		return int((*n.byKey)[i])
	}
	return i
}

func (n *Node) sorted(i int) *Node { return n.children[n.position(i)] }

func (n *Node) search(key string) int {
	return sort.Search(len(n.Children()), func(i int) bool { return n.sorted(i).Key() >= key })
}

// IndexOf returns the index in Children of the item with that key, or -1.
func (n *Node) IndexOf(key string) int {
	if i := n.search(key); i < len(n.Children()) && n.sorted(i).Key() == key {
		return n.position(i)
	}
	return -1
}

// Entry returns the item of a list or leaf-list with that key.
func (n *Node) Entry(key string) *Node {
	if i := n.IndexOf(key); i >= 0 {
		return n.children[i]
	}
	return nil
}

// Matching appends, in ascending order, the indexes in Children of the entries whose keys, or
// leading keys, are those given.
func (n *Node) Matching(indexes []int, key string) []int {
	start := len(indexes)
	for i := n.search(key); i < len(n.Children()); i++ {
		rest, ok := strings.CutPrefix(n.sorted(i).Key(), key)
		if !ok || rest != "" && rest[0] != 0 {
			break
		}
		indexes = append(indexes, n.position(i))
	}
	slices.Sort(indexes[start:])
	return indexes
}

// Pairs yields the corresponding children of two inner nodes or two lists, except those that
// the two share. One side is nil where it has no such child.
func Pairs(a, b *Node) iter.Seq2[*Node, *Node] {
	return func(yield func(x, y *Node) bool) {
		for i, j, na, nb := 0, 0, len(a.Children()), len(b.Children()); i < na || j < nb; {
			var x, y *Node
			if i < na {
				x = a.sorted(i)
			}
			if j < nb {
				y = b.sorted(j)
			}
			if x == y {
				i, j = i+1, j+1
				continue
			}
			if order := compareSiblings(x, y); order < 0 {
				i, y = i+1, nil
			} else if order > 0 {
				j, x = j+1, nil
			} else {
				i, j = i+1, j+1
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

func compareSiblings(x, y *Node) int {
	switch {
	case x == nil:
		return 1
	case y == nil:
		return -1
	case x.schema != y.schema:
		return x.schema.Index - y.schema.Index
	case x.form == Inner:
		return strings.Compare(x.value.Text, y.value.Text)
	}
	return 0
}

// SameKeys reports whether two lists have the same keys in the same order.
func SameKeys(a, b *Node) bool {
	return slices.EqualFunc(a.Children(), b.Children(), func(x, y *Node) bool { return x == y || x.Key() == y.Key() })
}

// Patched returns a list with entries replaced, added or, where they map to nil, removed. Keys
// that it does not have yet come in the order given, after the others if the list is user-ordered.
// Unless such a list gains or loses entries, the cost is one copy of the list's pointers.
func (n *Node) Patched(keys []string, entry func(key string) *Node) *Node {
	out := *n
	out.children = slices.Clone(n.children)
	var added []*Node
	removed := false
	for _, key := range keys {
		e := entry(key)
		if i := n.IndexOf(key); i >= 0 {
			out.children[i], removed = e, removed || e == nil
		} else if e != nil {
			added = append(added, e)
		}
	}
	if removed {
		out.children = slices.DeleteFunc(out.children, func(e *Node) bool { return e == nil })
	}
	const few = 8
	if len(added) > few || len(out.children) == 0 || n.byKey != nil && (removed || added != nil) {
		list, _ := NewList(n.schema, append(out.children, added...))
		return list
	}
	for _, e := range added {
		out.children = slices.Insert(out.children, out.search(e.Key()), e)
	}
	return &out
}
