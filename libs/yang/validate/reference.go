package validate

import (
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/libs/yang/xpath"
)

// A leafref is a compiled leafref path.
type leafref struct {
	// referents finds the targets whose value is that of the current node.
	referents program[[]*cursor]
	// candidates finds all targets. It is set if keys cannot lead to the referents, and its result
	// is then cached on the ancestor at depth, under the values of the predicates' operands.
	candidates program[[]*cursor]
	operands   []program[[]*cursor]
	depth      int
}

type targetQuery struct {
	ref      *leafref
	operands string
}

func isReference(t *schema.Type) bool {
	return t.Base == schema.Leafref || t.Base == schema.InstanceIdentifier
}

func equalsCurrent(s xpath.Step) xpath.Expr {
	return &xpath.Binary{Op: "=", Left: &xpath.Path{Steps: []xpath.Step{s}}, Right: &xpath.Call{Name: "current"}}
}

func compileLeafref(leaf *schema.Node, t *schema.Type) *leafref {
	c, path := compiler{t.Path}, t.Path.Syntax.(*xpath.Path)
	steps := slices.Clone(path.Steps)
	last := len(steps) - 1
	if t.Target.IsKey() && last > 0 && steps[last-1].Axis == xpath.Child {
		key := xpath.Step{Prefix: steps[last].Prefix, Name: steps[last].Name}
		steps[last-1].Predicates = append(slices.Clip(steps[last-1].Predicates), equalsCurrent(key))
	}
	steps[last].Predicates = append(slices.Clip(steps[last].Predicates), equalsCurrent(xpath.Step{Axis: xpath.Self, Test: xpath.AnyNode}))
	ref := &leafref{referents: c.path(&xpath.Path{Absolute: path.Absolute, Steps: steps})}

	at, scans, cacheable := leaf, false, true
	if path.Absolute {
		at = leaf.Ancestor(0)
	}
	ref.depth = at.Depth
	for i, s := range steps {
		if s.Axis == xpath.Parent {
			at = at.Parent
			ref.depth = min(ref.depth, at.Depth)
		} else {
			at = at.Child(c.NodeModule(s.Prefix), s.Name)
			lookups := c.lookups(s)
			scans = scans || at.Kind == schema.LeafList || slices.ContainsFunc(at.Keys, func(k *schema.Node) bool { return lookups[k.Name].module == nil })
		}
		for _, p := range path.Steps[i].Predicates {
			if _, operand, ok := keyPredicate(p); ok && operand.Type() == xpath.NodeSet {
				ref.operands = append(ref.operands, c.nodes(operand))
			} else {
				cacheable = false
			}
		}
	}
	if scans && cacheable {
		ref.candidates = c.path(path)
	}
	return ref
}

// referents pushes the nodes that a leafref's value matches, and reports whether there are any.
func (m *machine) referents(ref *leafref, leaf *cursor) bool {
	if ref.candidates == nil {
		return len(ref.referents(m, at(leaf))) > 0
	}
	start := m.mark()
	var operands strings.Builder
	for _, operand := range ref.operands {
		for _, n := range operand(m, at(leaf)) {
			operands.WriteString(m.text(n) + "\x00")
		}
		operands.WriteByte(1)
	}
	anchor, query := leaf.ancestor(ref.depth), targetQuery{ref, operands.String()}
	byValue, cached := anchor.targets[query]
	if !cached {
		byValue = map[string][]*cursor{}
		for _, n := range ref.candidates(m, at(leaf)) {
			byValue[n.value().Text] = append(byValue[n.value().Text], n.detached(anchor))
		}
		if anchor.targets == nil {
			anchor.targets = map[targetQuery]map[string][]*cursor{}
		}
		anchor.targets[query] = byValue
	}
	m.release(start)
	m.set = append(m.set, byValue[leaf.value().Text]...)
	return len(m.set) > start.set
}

// detached returns a copy that lasts as long as an ancestor does.
func (c *cursor) detached(ancestor *cursor) *cursor {
	if c.depth() == ancestor.depth() {
		return ancestor
	}
	return &cursor{parent: c.parent.detached(ancestor), schema: c.schema, node: c.node, position: c.position}
}

// instance returns the node that an instance-identifier names, or nil.
func (m *machine) instance(leaf *cursor) *cursor {
	path, err := leaf.schema.ParseInstance(schema.Literal{Text: leaf.value().Text})
	if err != nil {
		return nil
	}
	c := leaf.ancestor(0)
	for _, step := range path {
		start := len(m.set)
		if step.Keys != nil && c.node.Child(step.Node) != nil {
			m.entries(c, step.Node, tree.KeyOf(step.Keys))
		} else {
			m.instances(c, step.Node)
		}
		found := m.set[start:]
		m.set = m.set[:start]
		i := slices.IndexFunc(found, func(n *cursor) bool { return step.Node.Kind != schema.LeafList || n.value().Text == step.Keys[0].Text })
		if i < 0 {
			return nil
		}
		c = found[i]
	}
	return c
}

// accepting returns the types among a leaf's alternatives that its value fits.
func accepting(leaf *cursor) []*schema.Type {
	t, v := leaf.schema.Type, leaf.value()
	if t.Base != schema.Union {
		return t.Alternatives()
	}
	return slices.DeleteFunc(slices.Clone(t.Members), func(member *schema.Type) bool {
		_, err := leaf.schema.ParseAs(member, schema.Literal{Text: v.Text, Form: v.Type.Form()})
		return err != nil
	})
}

// deref pushes the nodes that a leafref or instance-identifier refers to.
func (m *machine) deref(leaf *cursor) {
	if leaf.schema.Type == nil || leaf.value().Type == nil {
		return
	}
	for _, t := range accepting(leaf) {
		if t.Base == schema.Leafref && m.referents(m.leafrefs[t], leaf) || !isReference(t) {
			return
		}
		if t.Base == schema.InstanceIdentifier {
			if c := m.instance(leaf); c != nil {
				m.push(c)
				return
			}
		}
	}
}

// checkReference passes if any type that the value fits needs no target, or has one (RFC 7950 section 9.12).
// Like libyang it leaves defaults alone: they often name what a device creates by itself.
func (m *machine) checkReference(leaf *cursor) {
	if leaf.node == nil {
		return
	}
	defer m.release(m.mark())
	var dangling *schema.Type
	for _, t := range accepting(leaf) {
		switch {
		case !t.RequireInstance,
			t.Base == schema.Leafref && m.referents(m.leafrefs[t], leaf),
			t.Base == schema.InstanceIdentifier && m.instance(leaf) != nil:
			return
		}
		dangling = t
	}
	if dangling == nil {
		return
	}
	f := fault.Fault{Path: leaf.path(), Rule: fault.Instance, Value: leaf.value().Text, Message: "names a node that does not exist"}
	if dangling.Base == schema.Leafref {
		f.Rule, f.Message = fault.Leafref, "matches no "+dangling.Target.String()
	}
	m.report(f)
}
