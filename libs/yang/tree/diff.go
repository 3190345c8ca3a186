package tree

import (
	"cmp"

	"keelson.dev/keelson/libs/yang/schema"
)

// Op is what a Change does.
type Op uint8

const (
	// Delete removes the node at the path, with all below it.
	Delete Op = iota
	// Update sets a leaf, replaces a leaf-list, or creates a container or list entry. A new entry
	// of a user-ordered list goes to the end.
	Update
	// Reorder puts a user-ordered list's entries in the order that they have in New.
	Reorder
)

// Change is one difference between two trees.
type Change struct {
	Op   Op
	Path schema.Path
	// Old is nil for what is created, and New for what is deleted.
	Old, New *Node
}

// Diff returns the fewest changes that turn one tree into another, without touching what is the
// same in both. Lists change entry by entry, and the root is never deleted or replaced. Deletes
// come first, so that one case of a choice is gone before the next arrives.
func Diff(from, to *Node) []Change {
	var d differ
	d.children(nil, from, to)
	return append(d.deletes, d.others...)
}

type differ struct{ deletes, others []Change }

func (d *differ) children(path schema.Path, from, to *Node) {
	for x, y := range Pairs(from, to) {
		switch either := cmp.Or(x, y); {
		case either.form == List:
			d.list(either.PathUnder(path), x, y)
		case y == nil:
			d.deletes = append(d.deletes, Change{Delete, x.PathUnder(path), x, nil})
		case x != nil && x.form == Inner:
			d.children(x.PathUnder(path), x, y)
		case x == nil && y.form == Inner && y.schema.UserOrdered:
			// list adds these, in their order.
		case !Equal(x, y):
			d.others = append(d.others, Change{Update, y.PathUnder(path), x, y})
		}
	}
}

func (d *differ) list(path schema.Path, from, to *Node) {
	d.children(path, from, to)
	if !path.Last().Node.UserOrdered || SameKeys(from, to) {
		return
	}
	inOrder, last := true, -1
	for _, entry := range to.Children() {
		i := from.IndexOf(entry.Key())
		if i < 0 {
			i = len(from.Children())
			d.others = append(d.others, Change{Update, entry.PathUnder(path), nil, entry})
		}
		inOrder, last = inOrder && i >= last, i
	}
	if !inOrder {
		d.others = append(d.others, Change{Reorder, path, from, to})
	}
}

// Apply returns the tree that results from making changes to root, in their order.
func Apply(s *schema.Schema, root *Node, changes []Change) *Node {
	e := NewEditor(s, root)
	for _, c := range changes {
		if c.Op != Update {
			e.Delete(c.Path)
		}
		if c.Op != Delete {
			e.Merge(c.Path, c.New)
		}
	}
	return e.Tree()
}
