// Package tree holds configuration as an immutable tree of typed nodes. Trees share the subtrees
// that they have in common, so comparing two versions costs what changed between them.
//
// A nil *Node is an absent node, or the empty configuration, and every method accepts it.
// Containers without presence, lists and leaf-lists are absent rather than empty.
package tree

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
)

// Form tells apart the roles of nodes, as a list and its entries have one schema node.
type Form uint8

// The forms of node.
const (
	// Inner is the root, a container or a list entry. Its children are in the schema's order.
	Inner Form = iota
	// List holds entries: in the user's order if the schema says so, or else by key.
	List
	// LeafList holds values, ordered in the same way.
	LeafList
	// Value is a leaf, anydata, or one value of a leaf-list.
	Value
)

// Node is a piece of configuration.
type Node struct {
	schema *schema.Node
	// value.Text is the sort key in a list entry.
	value    schema.Value
	children []*Node
	// byKey indexes a user-ordered list's entries.
	byKey *[]int32
	line  int32
	form  Form
}

// NewValue returns a leaf, anydata or value of a leaf-list. line is where it was read, or 0.
func NewValue(s *schema.Node, v schema.Value, line int) *Node {
	return &Node{schema: s, value: v, form: Value, line: int32(line)}
}

// NewInner returns a container or list entry, and takes the slice over. The children must be
// distinct, and include an entry's keys.
func NewInner(s *schema.Node, children []*Node, line int) *Node {
	if len(children) == 0 && !s.Presence {
		return nil
	}
	slices.SortFunc(children, func(a, b *Node) int { return a.schema.Index - b.schema.Index })
	n := &Node{schema: s, children: children, line: int32(line)}
	for i := range s.Keys {
		n.value.Text = ExtendKey(n.value.Text, i, children[i].value.Text)
	}
	return n
}

// ExtendKey adds the text of a list's i'th key to a sort key. Strings of digits sort as numbers.
// No value can hold the separator or the marker.
func ExtendKey(key string, i int, text string) string {
	const longest = 20
	if len(text) > 0 && len(text) <= longest && strings.Trim(text, "0123456789") == "" {
		text = "\x01" + string(rune('A'+len(text))) + text
	}
	if i == 0 {
		return text
	}
	return key + "\x00" + text
}

// KeyOf returns the sort key of the entry with those keys.
func KeyOf(values []schema.Value) (key string) {
	for i, v := range values {
		key = ExtendKey(key, i, v.Text)
	}
	return key
}

// NewList returns a list of entries or a leaf-list of values, and takes the slice over. Of items
// with the same key or value it keeps the first, and returns the others.
func NewList(s *schema.Node, items []*Node) (list *Node, repeated []*Node) {
	if len(items) == 0 {
		return nil, nil
	}
	n := &Node{schema: s, form: List, children: items, line: items[0].line}
	if s.Kind == schema.LeafList {
		n.form = LeafList
	}
	keys, order := make([]string, len(items)), make([]int32, len(items))
	for i, item := range items {
		keys[i], order[i] = item.Key(), int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(strings.Compare(keys[a], keys[b]), int(a-b)) })
	dropped := map[int32]bool{}
	for i := 1; i < len(order); i++ {
		if keys[order[i]] == keys[order[i-1]] {
			dropped[order[i]] = true
		}
	}
	if len(dropped) > 0 {
		var kept []*Node
		for i, item := range items {
			if dropped[int32(i)] {
				repeated = append(repeated, item)
			} else {
				kept = append(kept, item)
			}
		}
		list, _ = NewList(s, kept)
		return list, repeated
	}
	if s.UserOrdered {
		index := order
		n.byKey = &index
	} else if !slices.IsSorted(order) {
		n.children = make([]*Node, len(items))
		for i, from := range order {
			n.children[i] = items[from]
		}
	}
	return n, nil
}

// Schema returns the schema node of a node that is not nil.
func (n *Node) Schema() *schema.Node { return n.schema }

// Form returns the form of a node that is not nil.
func (n *Node) Form() Form { return n.form }

// Atomic reports whether the node is set, overruled and replaced as a whole: a value or a leaf-list.
func (n *Node) Atomic() bool { return n != nil && n.form >= LeafList }

// Line returns the line that the node was read from, or 0.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return int(n.line)
}

// Value returns the value of a node of that form, or else the zero Value.
func (n *Node) Value() schema.Value {
	if n == nil || n.form != Value {
		return schema.Value{}
	}
	return n.value
}

// Text returns a value, or those of a leaf-list as [a, b], for people to read.
func (n *Node) Text() string {
	if n == nil || n.form != LeafList {
		return n.Value().Text
	}
	var texts []string
	for _, item := range n.children {
		texts = append(texts, item.value.Text)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// Children returns the members of an inner node or the items of a list. The slice is read-only.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.children
}

// from returns the first member whose schema index is at least index, or nil.
func (n *Node) from(index int) *Node {
	members := n.Children()
	lo, hi := 0, len(members)
	for lo < hi {
		if mid := (lo + hi) / 2; members[mid].schema.Index < index {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	if lo == len(members) {
		return nil
	}
	return members[lo]
}

// Child returns the member of an inner node with that schema node.
func (n *Node) Child(s *schema.Node) *Node {
	if c := n.from(s.Index); c != nil && c.schema == s {
		return c
	}
	return nil
}

// FirstIn returns the first member of an inner node that belongs to a choice or case.
func (n *Node) FirstIn(group *schema.Node) *Node {
	if c := n.from(group.Index); c != nil && c.schema.Index < group.End {
		return c
	}
	return nil
}

// Cases yields the cases of a choice in which an inner node has members.
func (n *Node) Cases(choice *schema.Node) iter.Seq[*schema.Node] {
	return func(yield func(*schema.Node) bool) {
		if n.FirstIn(choice) == nil {
			return
		}
		for _, c := range choice.Cases {
			if n.FirstIn(c) != nil && !yield(c) {
				return
			}
		}
	}
}

// Step returns the step that leads to the node from the inner node above it.
func (n *Node) Step() schema.Step {
	step := schema.Step{Node: n.schema}
	if n.form == Inner {
		for i := range n.schema.Keys {
			step.Keys = append(step.Keys, n.children[i].value)
		}
	}
	return step
}

// Find returns the node at a path below n.
func (n *Node) Find(path schema.Path) *Node {
	for _, step := range path {
		if n = n.Child(step.Node); step.Keys != nil {
			n = n.Entry(KeyOf(step.Keys))
		}
	}
	return n
}

// Nearest returns the longest beginning of a path that leads to a node.
func (n *Node) Nearest(path schema.Path) schema.Path {
	for i := range path {
		if n = n.Find(path[i : i+1]); n == nil {
			return path[:i]
		}
	}
	return path
}

// Leaves yields each leaf, leaf-list, anydata and empty presence container at or below n, which is at path.
func (n *Node) Leaves(path schema.Path) iter.Seq2[schema.Path, *Node] {
	return func(yield func(schema.Path, *Node) bool) {
		if n != nil {
			n.leaves(path, yield)
		}
	}
}

func (n *Node) leaves(path schema.Path, yield func(schema.Path, *Node) bool) bool {
	if n.Atomic() || len(n.children) == 0 {
		return yield(path, n)
	}
	for _, c := range n.children {
		if !c.leaves(c.PathUnder(path), yield) {
			return false
		}
	}
	return true
}

// PathUnder returns the path of n, given that of the node among whose Children it is.
func (n *Node) PathUnder(above schema.Path) schema.Path {
	if above.Last().Node == n.schema {
		above = above[:len(above)-1]
	}
	return above.With(n.Step())
}

// Equal reports whether two nodes hold the same configuration.
func Equal(a, b *Node) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	return a.schema == b.schema && a.value.Text == b.value.Text && slices.EqualFunc(a.children, b.children, Equal)
}
