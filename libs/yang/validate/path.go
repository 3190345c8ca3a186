package validate

import (
	"slices"
	"sync/atomic"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/libs/yang/xpath"
)

type step struct {
	xpath.Step
	compiler
	module     *schema.Module
	predicates []program[bool]
	// lookups holds the leading predicates of the form [name = value], by name.
	lookups map[string]lookup
	// child remembers the last schema node that a named child step found, nearly always the only one.
	child atomic.Pointer[schema.Node]
}

type lookup struct {
	module *schema.Module
	text   program[string]
	nodes  program[[]*cursor]
}

func (c compiler) path(p *xpath.Path) program[[]*cursor] {
	var first program[[]*cursor]
	if p.Start != nil {
		first = c.nodes(p.Start)
	}
	filters := c.predicates(p.Filters)
	steps := make([]*step, len(p.Steps))
	for i, s := range p.Steps {
		steps[i] = &step{Step: s, compiler: c, module: c.NodeModule(s.Prefix), predicates: c.predicates(s.Predicates), lookups: c.lookups(s)}
	}
	return func(m *machine, at focus) []*cursor {
		start := len(m.set)
		switch {
		case first != nil:
			first(m, at)
			m.filter(start, filters, at.current)
		case p.Absolute:
			m.push(at.node.ancestor(0))
		default:
			m.push(at.node)
		}
		for _, s := range steps {
			m.advance(start, s, at)
		}
		return m.set[start:]
	}
}

func (c compiler) predicates(list []xpath.Expr) []program[bool] {
	var programs []program[bool]
	for _, e := range list {
		if e.Type() == xpath.Number {
			e = &xpath.Binary{Op: "=", Left: &xpath.Call{Name: "position"}, Right: e}
		}
		programs = append(programs, c.boolean(e))
	}
	return programs
}

// advance replaces the node-set that begins at start with the result of a step.
func (m *machine) advance(start int, s *step, at focus) {
	end := len(m.set)
	if end == start+1 && s.Axis == xpath.Parent && s.Test == xpath.AnyNode && s.predicates == nil && m.set[start].parent != nil {
		m.set[start] = m.set[start].parent
		return
	}
	named := s.Axis == xpath.Child && s.Test == xpath.Named
	for i := start; i < end; i++ {
		found := len(m.set)
		if named {
			m.namedChildren(m.set[i], s, at)
		} else {
			m.along(s.Axis, m.set[i])
			m.set = m.set[:found+len(slices.DeleteFunc(m.set[found:], s.rejects))]
		}
		m.filter(found, s.predicates, at.current)
	}
	m.set = append(m.set[:start], m.set[end:]...)
	if !named || end > start+1 {
		m.ordered(start)
	}
}

func (m *machine) ordered(start int) []*cursor {
	set := m.set[start:]
	slices.SortFunc(set, documentOrder)
	set = slices.CompactFunc(set, func(a, b *cursor) bool { return documentOrder(a, b) == 0 })
	m.set = m.set[:start+len(set)]
	return set
}

func (m *machine) filter(start int, predicates []program[bool], current *cursor) {
	for _, holds := range predicates {
		kept, size := start, len(m.set)-start
		for i := range size {
			if n := m.set[start+i]; holds(m, focus{n, current, i + 1, size}) {
				m.set[kept] = n
				kept++
			}
		}
		m.set = m.set[:kept]
	}
}

func (s *step) rejects(c *cursor) bool {
	element := !c.text && c.parent != nil
	switch s.Test {
	case xpath.Named:
		return !element || c.schema.Name != s.Name || c.schema.Module != s.module
	case xpath.Wildcard:
		return !element || s.Prefix != "" && c.schema.Module != s.module
	case xpath.Text:
		return !c.text
	}
	return s.Test == xpath.Never
}

func (m *machine) namedChildren(parent *cursor, s *step, at focus) {
	child := s.child.Load()
	if child == nil || child.Parent != parent.schema {
		if child = parent.schema.Child(s.module, s.Name); child == nil {
			return
		}
		s.child.Store(child)
	}
	key, known := "", 0
	for known < len(child.Keys) && s.lookups != nil {
		text, ok := m.wanted(s, child.Keys[known], at)
		if !ok {
			break
		}
		key = tree.ExtendKey(key, known, text)
		known++
	}
	if known > 0 {
		m.entries(parent, child, key)
	} else {
		m.instances(parent, child)
	}
}

// wanted returns the one text that a step's predicates allow a key to have, if there is one.
// It only narrows the candidates: the predicates are still applied to them.
func (m *machine) wanted(s *step, key *schema.Node, at focus) (text string, ok bool) {
	l, ok := s.lookups[key.Name]
	if !ok || l.module != key.Module {
		return "", false
	}
	if l.text != nil {
		return s.canonical(key, key.Type, l.text(m, at)), true
	}
	start := m.mark()
	set := l.nodes(m, at)
	if ok = len(set) <= 1; len(set) == 1 {
		text = m.text(set[0])
	}
	m.release(start)
	return text, ok
}

func (c compiler) lookups(s xpath.Step) map[string]lookup {
	var found map[string]lookup
	for _, p := range s.Predicates {
		name, value, ok := keyPredicate(p)
		if !ok {
			break
		}
		l := lookup{module: c.NodeModule(name.Prefix)}
		if value.Type() == xpath.NodeSet {
			l.nodes = c.nodes(value)
		} else {
			l.text = c.text(value)
		}
		if found == nil {
			found = map[string]lookup{}
		}
		found[name.Name] = l
	}
	return found
}

// keyPredicate matches name = value, either way round, where the value is the same for every
// entry and has no predicates, whose compilation would double with each level.
func keyPredicate(e xpath.Expr) (name xpath.Step, value xpath.Expr, ok bool) {
	b, ok := e.(*xpath.Binary)
	if !ok || b.Op != "=" {
		return name, nil, false
	}
	for _, sides := range [][2]xpath.Expr{{b.Left, b.Right}, {b.Right, b.Left}} {
		p, isPath := sides[0].(*xpath.Path)
		if !isPath || p.Start != nil || p.Absolute || len(p.Steps) != 1 {
			continue
		}
		name, value = p.Steps[0], sides[1]
		plain := name.Axis == xpath.Child && name.Test == xpath.Named && name.Predicates == nil
		if plain && (value.Type() == xpath.NodeSet || value.Type() == xpath.String) && fixed(value) {
			return name, value, true
		}
	}
	return name, nil, false
}

func fixed(e xpath.Expr) bool {
	result := true
	xpath.Walk(e, func(e xpath.Expr) {
		switch e := e.(type) {
		case *xpath.Path:
			filtered := e.Filters != nil || slices.ContainsFunc(e.Steps, func(s xpath.Step) bool { return s.Predicates != nil })
			result = result && (e.Absolute || e.Start != nil) && !filtered
		case *xpath.Call:
			result = result && e.Name != "position" && e.Name != "last"
		}
	})
	return result
}
