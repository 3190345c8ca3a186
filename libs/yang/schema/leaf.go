package schema

import (
	"slices"

	"keelson.dev/keelson/libs/yang/xpath"
)

// A pendingLeaf waits for the whole tree: its leafrefs need their targets, and its defaults the targets' types.
type pendingLeaf struct {
	node     *Node
	defaults statements
}

func (c *compiler) implementTargets(t *Type) {
	for _, member := range t.Alternatives() {
		if member.Base == Leafref {
			c.checkPrefixes(member.path, true)
		}
	}
}

func (c *compiler) resolveLeaves() {
	b := binder{c: c, done: map[*Node]bool{}}
	for _, leaf := range c.leaves {
		if leaf.node.Config {
			b.bind(leaf.node, 0)
		}
	}
	for _, leaf := range c.leaves {
		if leaf.node.Config {
			leaf.setDefaults()
		}
	}
}

type binder struct {
	c    *compiler
	done map[*Node]bool
}

// bind gives a leaf its own copies of its leafref types, which point at their targets.
func (b binder) bind(n *Node, chain int) {
	members := n.Type.Alternatives()
	if b.done[n] || !slices.ContainsFunc(members, func(t *Type) bool { return t.Base == Leafref }) {
		return
	}
	members = slices.Clone(members)
	for i, member := range members {
		if member.Base != Leafref {
			continue
		}
		if chain > MaxDepth {
			member.path.refuse("the leafref at %s leads back to itself", n)
		}
		ref := *member
		ref.Path = b.c.expression(member.path, n)
		ref.Target = ref.Path.target(n)
		if ref.Target.Type == nil {
			member.path.refuse("the leafref at %s points at %s, which is not a leaf or leaf-list", n, ref.Target)
		}
		b.bind(ref.Target, chain+1)
		members[i] = &ref
	}
	if n.Type.Base == Union {
		union := *n.Type
		union.Members, n.Type = members, &union
	} else {
		n.Type = members[0]
	}
	b.done[n] = true
}

func (e *Expr) target(leaf *Node) *Node {
	path, ok := e.Syntax.(*xpath.Path)
	if !ok || path.Start != nil {
		e.origin.refuse("path %q is not a leafref path", e.Text)
	}
	at := leaf
	if path.Absolute {
		at = leaf.Ancestor(0)
	}
	for _, step := range path.Steps {
		from := at
		switch {
		case step.Axis == xpath.Parent && step.Test == xpath.AnyNode:
			at = at.Parent
		case step.Axis == xpath.Child && step.Test == xpath.Named:
			at = at.Child(e.NodeModule(step.Prefix), step.Name)
		default:
			e.origin.refuse("path %q is not a leafref path", e.Text)
		}
		if at == nil {
			e.origin.refuse("path %q of %s leads nowhere after %s", e.Text, leaf, from)
		}
	}
	return at
}

func (p pendingLeaf) setDefaults() {
	n, defaults := p.node, p.defaults
	if required := n.Mandatory || n.MinElements > 0; required && len(defaults) > 0 {
		defaults[0].refuse("%s is mandatory, so it cannot have a default", n)
	} else if required || n.IsKey() {
		return
	}
	if len(defaults) == 0 && n.Type.fallback != nil {
		defaults = statements{n.Type.fallback}
	}
	for _, s := range defaults {
		v, err := n.Parse(Literal{Text: s.arg, Prefixes: s.file.moduleOf, inModule: true})
		if err != nil {
			s.refuse("the default %q of %s %w", s.arg, n, err)
		}
		n.Defaults = append(n.Defaults, v)
	}
}
