package tree

import (
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
)

// Editor gathers any number of edits to a tree, and builds the result once.
type Editor struct {
	// Overwrite, if set, is told whenever Merge replaces a value or leaf-list by a different one.
	Overwrite func(path schema.Path, old, replacement *Node)

	root draft
}

// A draft is a node with edits pending below it.
type draft struct {
	schema *schema.Node
	isList bool
	base   *Node
	edits  map[childID]*draft
	// order holds the edited children; one that is deleted and set again appears twice.
	order []childID
	// deleted is set once the child in the parent's base is gone, even if another takes its place.
	deleted bool
}

type childID struct {
	schema *schema.Node
	key    string
}

// NewEditor starts from root, which it leaves as it is.
func NewEditor(s *schema.Schema, root *Node) *Editor {
	return &Editor{root: draft{schema: s.Root, base: root}}
}

func (d *draft) absent() bool { return d.base == nil && d.edits == nil }

func (d *draft) child(s *schema.Node, key string) *draft {
	id := childID{s, key}
	c := d.edits[id]
	if c != nil {
		if c.absent() {
			d.order = append(d.order, id)
		}
		return c
	}
	c = &draft{schema: s, isList: s.Kind == schema.List && !d.isList}
	if d.isList {
		c.base = d.base.Entry(key)
	} else {
		c.base = d.base.Child(s)
	}
	if d.edits == nil {
		d.edits = map[childID]*draft{}
	}
	d.edits[id], d.order = c, append(d.order, id)
	return c
}

// Merge lays n over what is at path, creating the entries and containers on the way.
func (e *Editor) Merge(path schema.Path, n *Node) {
	if n == nil {
		return
	}
	d := &e.root
	for _, step := range path {
		if d = d.child(step.Node, ""); step.Keys == nil {
			continue
		}
		if d = d.child(step.Node, KeyOf(step.Keys)); d.absent() {
			var keys []*Node
			for i, v := range step.Keys {
				keys = append(keys, NewValue(step.Node.Keys[i], v, n.Line()))
			}
			d.base = NewInner(step.Node, keys, n.Line())
		}
	}
	e.merge(path, d, n)
}

func (e *Editor) merge(path schema.Path, d *draft, n *Node) {
	if d.absent() || n.Atomic() {
		if e.Overwrite != nil && d.base != nil && !Equal(d.base, n) {
			e.Overwrite(path, d.base, n)
		}
		d.base = n
		return
	}
	for _, c := range n.children {
		key := ""
		if d.isList {
			key = c.Key()
		}
		e.merge(c.PathUnder(path), d.child(c.schema, key), c)
	}
}

// Delete removes what is at path, if anything. A key goes only with its entry.
func (e *Editor) Delete(path schema.Path) {
	d := &e.root
	for _, step := range path {
		if d.absent() || step.Node.IsKey() {
			return
		}
		if d = d.child(step.Node, ""); step.Keys != nil {
			d = d.child(step.Node, KeyOf(step.Keys))
		}
	}
	d.base, d.edits, d.order, d.deleted = nil, nil, nil, true
}

// Tree returns the result of the edits so far.
func (e *Editor) Tree() *Node { return e.root.build() }

func (d *draft) build() *Node {
	if d.edits == nil {
		return d.base
	}
	if d.isList {
		return d.buildList()
	}
	members := slices.DeleteFunc(slices.Clone(d.base.Children()), func(c *Node) bool { return d.edits[childID{schema: c.schema}] != nil })
	line := d.base.Line()
	for _, c := range d.edits {
		if n := c.build(); n != nil {
			members = append(members, n)
			if line == 0 || d.base == nil && n.Line() < line {
				line = n.Line()
			}
		}
	}
	return NewInner(d.schema, members, line)
}

func (d *draft) buildList() *Node {
	var entries []*Node
	for _, entry := range d.base.Children() {
		if c := d.edits[childID{d.schema, entry.Key()}]; c == nil {
			entries = append(entries, entry)
		} else if !c.deleted {
			entries = append(entries, c.build())
		}
	}
	latest := map[childID]int{}
	for i, id := range d.order {
		latest[id] = i
	}
	for i, id := range d.order {
		if c := d.edits[id]; latest[id] == i && !c.absent() && (c.deleted || d.base.Entry(id.key) == nil) {
			entries = append(entries, c.build())
		}
	}
	list, _ := NewList(d.schema, entries)
	return list
}
