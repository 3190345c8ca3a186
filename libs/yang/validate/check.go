package validate

import (
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
)

// A check is one rule, run on each instance of its owner: the root, a container or a list entry.
// The rules of a leaf, and those about a child's presence or number, belong to the parent.
type check struct {
	id    int
	owner *schema.Node
	run   func(*machine, *cursor)
	// reads tells an analysis what the outcome depends on, starting from the owner.
	reads func(*analysis, place)
}

// A plan holds the checks of a schema node, and the plans below it that have any.
type plan struct {
	node   *schema.Node
	checks []*check
	below  []*plan
}

func (v *Validator) plan(s *schema.Node) *plan {
	p := &plan{node: s}
	add := func(c check) {
		c.id, c.owner = len(v.checks), s
		v.checks, p.checks = append(v.checks, &c), append(p.checks, &c)
	}
	for _, must := range s.Musts {
		add(mustCheck(must, nil))
	}
	for _, child := range slices.Concat(s.Choices, s.Children) {
		if !child.Config {
			continue
		}
		v.planChild(child, add)
		if child.Kind <= schema.List {
			if sub := v.plan(child); len(sub.checks)+len(sub.below) > 0 {
				p.below = append(p.below, sub)
			}
		}
	}
	return p
}

func (v *Validator) planChild(s *schema.Node, add func(check)) {
	for _, when := range s.Whens {
		if v.whens[when.Expr] == nil {
			v.whens[when.Expr] = compiler{when.Expr}.boolean(when.Syntax)
		}
	}
	if s.Mandatory || s.MinElements > 0 || s.MaxElements > 0 {
		add(countCheck(s))
	}
	if s.Kind == schema.Choice {
		add(caseCheck(s))
		return
	}
	if len(s.Whens) > 0 {
		add(whenCheck(s))
	}
	for _, leaves := range s.Uniques {
		add(uniqueCheck(s, leaves))
	}
	if s.Kind > schema.List {
		for _, must := range s.Musts {
			add(mustCheck(must, s))
		}
	}
	if s.Type == nil {
		return
	}
	for _, t := range s.Type.Alternatives() {
		if t.Base == schema.Leafref {
			v.leafrefs[t] = compileLeafref(s, t)
		}
	}
	if slices.ContainsFunc(s.Type.Alternatives(), func(t *schema.Type) bool { return t.RequireInstance }) {
		add(onEach(s, (*machine).checkReference, func(a *analysis, leaf place) { a.referents(leaf, true) }))
	}
}

// onEach makes a check that looks at every instance of a child, configured or default.
func onEach(s *schema.Node, run func(*machine, *cursor), reads func(*analysis, place)) check {
	return check{
		run: func(m *machine, parent *cursor) {
			for _, c := range m.instances(parent, s) {
				run(m, c)
			}
		},
		reads: func(a *analysis, parent place) { reads(a, a.enter(parent, s)) },
	}
}

// mustCheck applies to a leaf or, if that is nil, to the owner itself.
func mustCheck(must *schema.Expr, leaf *schema.Node) check {
	holds := compiler{must}.boolean(must.Syntax)
	run := func(m *machine, c *cursor) {
		if holds(m, at(c)) {
			return
		}
		message := "fails " + quoted(must)
		if c.node == nil && !c.isInner() {
			message = "is the default, and " + message
		}
		if must.Message != "" {
			message += ": " + collapse(must.Message)
		}
		related := m.traced(c.path(), func() { holds(m, at(c)) })
		m.report(fault.Fault{Path: c.path(), Rule: fault.Must, Value: c.value().Text, Message: message, Related: related})
	}
	reads := func(a *analysis, context place) { a.expression(must, context) }
	if leaf == nil {
		return check{run: run, reads: reads}
	}
	return onEach(leaf, run, reads)
}

func quoted(e *schema.Expr) string {
	const longest = 300
	text := collapse(e.Text)
	if len(text) > longest {
		text = fmt.Sprintf("%.*s...", longest, text)
	}
	return "`" + text + "`"
}

// traced repeats an evaluation, and returns the first few configured leaves and presence
// containers that it reads, apart from keys and the subject.
func (m *machine) traced(subject schema.Path, evaluate func()) (paths []schema.Path) {
	const most = 8
	seen := map[string]bool{subject.String(): true}
	m.trace = func(c *cursor) {
		if len(paths) == most || c.schema.IsKey() || c.isInner() && !c.schema.Presence {
			return
		}
		if path := c.path(); !seen[path.String()] {
			seen[path.String()], paths = true, append(paths, path)
		}
	}
	evaluate()
	m.trace = nil
	return paths
}

func childPath(parent *cursor, s *schema.Node) schema.Path {
	return append(parent.path(), schema.Step{Node: s})
}

func whenCheck(s *schema.Node) check {
	run := func(m *machine, parent *cursor) {
		n := parent.node.Child(s)
		if n == nil {
			return
		}
		if when := m.falseWhen(parent, s); when != nil {
			path := childPath(parent, s)
			related := m.traced(path, func() { m.falseWhen(parent, s) })
			m.report(fault.Fault{Path: path, Rule: fault.When, Value: n.Text(), Message: "is only allowed when " + quoted(when), Related: related})
		}
	}
	return check{run: run, reads: func(a *analysis, parent place) { a.presence(parent, s) }}
}

func caseCheck(choice *schema.Node) check {
	run := func(m *machine, parent *cursor) {
		if f, found := parent.node.CaseConflict(choice); found {
			// A finding outlives the text that it was first seen in.
			f.Line = 0
			m.report(f.Under(parent.path()))
		}
	}
	return check{run: run, reads: func(a *analysis, parent place) { a.presence(parent, choice) }}
}

// countCheck enforces mandatory, min-elements and max-elements.
func countCheck(s *schema.Node) check {
	run := func(m *machine, parent *cursor) {
		n := parent.node.Child(s)
		if s.Kind == schema.Choice {
			n = parent.node.FirstIn(s)
		}
		if n == nil && (s.Within != nil && parent.node.FirstIn(s.Within) == nil || !s.Mandatory && s.MinElements == 0 || m.falseWhen(parent, s) != nil) {
			return
		}
		var f fault.Fault
		switch count := len(n.Children()); {
		case s.Kind == schema.Choice && n == nil:
			m.report(fault.Fault{Path: parent.path(), Rule: fault.Mandatory, Message: "needs one case of the choice " + describeChoice(s)})
			return
		case s.Mandatory && n == nil:
			f = fault.Fault{Rule: fault.Mandatory, Message: "is missing"}
		case count < s.MinElements:
			f = fault.Fault{Rule: fault.MinElements, Message: fmt.Sprintf("has %d entries, but needs %d", count, s.MinElements)}
		case s.MaxElements > 0 && count > s.MaxElements:
			f = fault.Fault{Rule: fault.MaxElements, Message: fmt.Sprintf("has %d entries, but may have %d", count, s.MaxElements)}
		default:
			return
		}
		if f.Path = childPath(parent, s); n == nil && s.Within != nil {
			f.Related = []schema.Path{childPath(parent, parent.node.FirstIn(s.Within).Schema())}
		}
		m.report(f)
	}
	return check{run: run, reads: func(a *analysis, parent place) { a.presence(parent, s) }}
}

func describeChoice(choice *schema.Node) string {
	var names []string
	for _, c := range choice.Cases {
		if c.End > c.Index {
			names = append(names, c.Name)
		}
	}
	return choice.Name + ": " + strings.Join(names, ", ")
}

func uniqueCheck(list *schema.Node, leaves []*schema.Node) check {
	run := func(m *machine, parent *cursor) {
		first := map[string]*cursor{}
		for _, entry := range m.instances(parent, list) {
			values := m.uniqueValues(entry, leaves)
			if values == nil {
				continue
			}
			key := strings.Join(values, "\x00")
			other := first[key]
			if other == nil {
				first[key] = entry
				continue
			}
			m.report(fault.Fault{
				Path: m.descend(entry, leaves[0]).path(), Rule: fault.Unique, Value: strings.Join(values, " "),
				Message: "is also that of " + other.path().String(), Related: []schema.Path{m.descend(other, leaves[0]).path()},
			})
		}
	}
	reads := func(a *analysis, parent place) {
		for _, leaf := range leaves {
			for at := parent; at.node != leaf; {
				at = a.enter(at, leaf.Ancestor(at.node.Depth+1))
			}
		}
	}
	return check{run: run, reads: reads}
}

// uniqueValues returns nil for an entry that lacks one of the leaves, and so is not compared.
func (m *machine) uniqueValues(entry *cursor, leaves []*schema.Node) (values []string) {
	defer m.release(m.mark())
	for _, leaf := range leaves {
		c := m.descend(entry, leaf)
		if c == nil {
			return nil
		}
		values = append(values, c.value().Text)
	}
	return values
}

// descend goes down through containers to a leaf, and returns nil if it does not exist.
func (m *machine) descend(c *cursor, leaf *schema.Node) *cursor {
	for c.schema != leaf {
		found := m.instances(c, leaf.Ancestor(c.schema.Depth+1))
		if len(found) == 0 {
			return nil
		}
		c = found[0]
	}
	return c
}
