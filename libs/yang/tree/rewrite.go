package tree

import (
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
)

// Rewrites returns the same changes for a device that can only delete and append. A leaf-list is
// deleted and set again, and so are as few entries of a reordered list as will give the order.
func Rewrites(changes []Change) []Change {
	var deletes, updates []Change
	// A Reorder comes after the changes inside its list, so going backwards meets it first.
	rewritten := map[string]bool{}
	covered := func(path schema.Path) bool {
		for i := range path {
			if path[i].Node.UserOrdered && rewritten[path[:i+1].String()] {
				return true
			}
		}
		return false
	}
	for _, c := range slices.Backward(changes) {
		switch {
		case covered(c.Path):
		case c.Op == Delete:
			deletes = append(deletes, c)
		case c.Op == Reorder:
			for _, entry := range slices.Backward(outOfPlace(c.Old, c.New)) {
				path := entry.PathUnder(c.Path)
				if old := c.Old.Entry(entry.Key()); old != nil {
					deletes = append(deletes, Change{Delete, path, old, nil})
				}
				rewritten[path.String()], updates = true, append(updates, Change{Update, path, nil, entry})
			}
		case c.Old != nil && c.Old.form == LeafList:
			deletes, updates = append(deletes, Change{Delete, c.Path, c.Old, nil}), append(updates, Change{Update, c.Path, nil, c.New})
		default:
			updates = append(updates, c)
		}
	}
	slices.Reverse(deletes)
	slices.Reverse(updates)
	return append(deletes, updates...)
}

// outOfPlace returns the entries of a list from the first one that cannot stay where it was.
func outOfPlace(old, now *Node) []*Node {
	last := -1
	for i, entry := range now.children {
		at := old.IndexOf(entry.Key())
		if at <= last {
			return now.children[i:]
		}
		last = at
	}
	return nil
}
