package decide

import (
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Won returns the part of a Config's tree that is in the merged tree, in the merged order.
func Won(own, merged *tree.Node) *tree.Node {
	switch {
	case own == merged || own.Atomic() && tree.Equal(own, merged):
		return own
	case own == nil || merged == nil || own.Atomic():
		return nil
	}
	var children []*tree.Node
	for _, c := range own.Children() {
		other := merged.Child
		if own.Form() == tree.List {
			other = func(*schema.Node) *tree.Node { return merged.Entry(c.Key()) }
		}
		if won := Won(c, other(c.Schema())); won != nil {
			children = append(children, won)
		}
	}
	if own.Form() == tree.List && own.Schema().UserOrdered {
		slices.SortFunc(children, func(a, b *tree.Node) int { return merged.IndexOf(a.Key()) - merged.IndexOf(b.Key()) })
	}
	return withChildren(own, children)
}

func withChildren(n *tree.Node, children []*tree.Node) *tree.Node {
	if slices.Equal(children, n.Children()) {
		return n
	} else if n.Form() == tree.Inner {
		return tree.NewInner(n.Schema(), children, 0)
	}
	list, _ := tree.NewList(n.Schema(), children)
	return list
}

// Share returns fresh, built from the nodes of known wherever the two agree, so that later
// comparisons can pass over them.
func Share(known, fresh *tree.Node) *tree.Node {
	switch {
	case tree.Equal(known, fresh):
		return known
	case known == nil || fresh == nil || fresh.Atomic():
		return fresh
	}
	children := slices.Clone(fresh.Children())
	for i, c := range children {
		if fresh.Form() == tree.List {
			children[i] = Share(known.Entry(c.Key()), c)
		} else {
			children[i] = Share(known.Child(c.Schema()), c)
		}
	}
	return withChildren(fresh, children)
}

// Keep puts back what a configuration cannot do without once a Config has gone: the mandatory
// leaves of an entry that stays for its hand-set ones, and the leaf that its key refers to.
func Keep(s *schema.Schema, before, after *tree.Node, faults fault.List) *tree.Node {
	e := tree.NewEditor(s, after)
	for _, f := range faults {
		path, leaf := f.Path, f.Path.Last().Node
		if f.Rule == fault.Leafref && leaf.IsKey() && leaf.Type.Target != nil {
			path = pathWithin(path[:len(path)-1], leaf.Type.Target)
		} else if f.Rule != fault.Mandatory {
			continue
		}
		if n := before.Find(path); n.Atomic() && after.Find(path) == nil {
			e.Merge(path, n)
		}
	}
	return e.Tree()
}

// pathWithin returns the path of a node inside the entry at a path, or nil if it is elsewhere.
func pathWithin(entry schema.Path, s *schema.Node) schema.Path {
	if s == entry.Last().Node {
		return entry
	} else if s.Parent == nil || s.Kind == schema.List {
		return nil
	}
	if above := pathWithin(entry, s.Parent); above != nil {
		return above.With(schema.Step{Node: s})
	}
	return nil
}

// maxScopes is how many reads of parts are still quicker than one of the whole.
const maxScopes = 16

// Scopes returns the parts of a device to read in order to know all that bears on some paths:
// their outermost list entries, with the neighbours that an order or a choice involves.
func Scopes(paths []schema.Path) (scopes []schema.Path) {
	seen := map[string]bool{}
	for _, path := range paths {
		if i := slices.IndexFunc(path, func(s schema.Step) bool { return s.Node.Kind != schema.Container || s.Node.Within != nil }); i >= 0 {
			if step := path[i]; step.Keys != nil && !step.Node.UserOrdered && step.Node.Within == nil {
				i++
			}
			path = path[:i]
		}
		// Whether a presence container goes depends on all that is in it.
		if i := slices.IndexFunc(path, func(s schema.Step) bool { return s.Node.Presence }); i >= 0 {
			path = path[:i+1]
		}
		if id := path.String(); !seen[id] {
			seen[id], scopes = true, append(scopes, path)
		}
		if len(path) == 0 || len(scopes) > maxScopes {
			return Whole
		}
	}
	return scopes
}

// Whole is the one scope that covers a device.
var Whole = []schema.Path{nil}

// Paths returns where changes are.
func Paths(changes []tree.Change) []schema.Path {
	paths := make([]schema.Path, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// Touches reports whether a change at any of the paths can matter to a Config's tree.
func Touches(own *tree.Node, paths []schema.Path) bool {
	return slices.ContainsFunc(paths, func(path schema.Path) bool {
		if i := slices.IndexFunc(path, func(s schema.Step) bool { return s.Node.Within != nil }); i >= 0 {
			path = path[:i]
		}
		return own.Find(path) != nil
	})
}

// Writes returns the changes that turn a device's configuration into another. A container without
// presence is emptied and never deleted, since the device may have more in it than the schema knows.
func Writes(from, to *tree.Node) (changes []tree.Change) {
	for _, c := range tree.Diff(from, to) {
		if c.Op == tree.Delete {
			changes = appendDeletes(changes, c.Path, c.Old)
		} else {
			changes = append(changes, c)
		}
	}
	return changes
}

func appendDeletes(changes []tree.Change, path schema.Path, n *tree.Node) []tree.Change {
	if s := n.Schema(); n.Form() != tree.List && (s.Kind != schema.Container || s.Presence) {
		return append(changes, tree.Change{Op: tree.Delete, Path: path, Old: n})
	}
	for _, c := range n.Children() {
		changes = appendDeletes(changes, c.PathUnder(path), c)
	}
	return changes
}
