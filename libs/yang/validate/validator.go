// Package validate checks a configuration against the rules of its schema that span more than one
// value: mandatory, counts, unique, choices, references, must and when. Types are checked as a
// tree is decoded.
package validate

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Validator holds a schema's compiled rules. It is safe for concurrent use.
type Validator struct {
	schema       *schema.Schema
	root         *plan
	checks       []*check
	whens        map[*schema.Expr]program[bool]
	leafrefs     map[*schema.Type]*leafref
	dependencies func() *dependencies
}

// New compiles the rules of a schema.
func New(s *schema.Schema) *Validator {
	v := &Validator{schema: s, whens: map[*schema.Expr]program[bool]{}, leafrefs: map[*schema.Type]*leafref{}}
	v.root = v.plan(s.Root)
	v.dependencies = sync.OnceValue(func() *dependencies { return analyse(v.checks) })
	return v
}

// Result is the immutable outcome of validating one tree.
type Result struct {
	// Faults is in the order of the tree.
	Faults fault.List
	// Checks counts the rules that were applied to get from the previous result to this one.
	Checks int

	validator *Validator
	root      *tree.Node
	findings  *findings
}

// Validate checks a whole tree.
func (v *Validator) Validate(root *tree.Node) *Result { return v.run(root, nil, everything) }

// Revalidate returns what Validate would for another tree, but applies only the rules that can
// read something that differs.
func (r *Result) Revalidate(root *tree.Node) *Result {
	return r.validator.run(root, r.findings, schedule(r.validator.dependencies(), r.root, root, r.Faults))
}

func (v *Validator) run(root *tree.Node, earlier *findings, w *work) *Result {
	m := &walker{machine: machine{Validator: v}}
	found := m.visit(v.root, m.cursor(nil, v.schema.Root, root, 0), earlier, w, nil)
	return &Result{Faults: found.appendTo(nil), Checks: m.checksRun, validator: v, root: root, findings: found}
}

// findings mirrors the faulty parts of a tree, and is nil where all is well.
type findings struct {
	own   []finding
	below map[branch]*findings
}

type finding struct {
	check *check
	fault fault.Fault
}

func (m *machine) report(f fault.Fault) { m.found = append(m.found, finding{m.running, f}) }

func (f *findings) appendTo(list fault.List) fault.List {
	if f == nil {
		return list
	}
	for _, own := range f.own {
		list = append(list, own.fault)
	}
	for _, b := range slices.SortedFunc(maps.Keys(f.below), func(a, b branch) int {
		return cmp.Or(a.node.Index-b.node.Index, cmp.Compare(a.key, b.key))
	}) {
		list = f.below[b].appendTo(list)
	}
	return list
}

type walker struct {
	machine
	checksRun int
}

// visit does the work at and under c, given the earlier findings there and the checks due from above.
func (m *walker) visit(p *plan, c *cursor, earlier *findings, w *work, due []*check) *findings {
	var f findings
	checks := p.checks
	if !w.fresh {
		due = append(slices.Clip(due), w.due...)
		checks = slices.DeleteFunc(slices.Clone(checks), func(k *check) bool { return !slices.Contains(due, k) })
		if earlier != nil {
			f.own = slices.DeleteFunc(slices.Clone(earlier.own), func(old finding) bool { return slices.Contains(checks, old.check) })
			f.below = maps.Clone(earlier.below)
		}
	}
	start := m.mark()
	for _, m.running = range checks {
		m.running.run(&m.machine, c)
		m.release(start)
	}
	m.checksRun += len(checks)
	f.own, m.found = append(f.own, m.found...), m.found[:0]
	for _, sub := range p.below {
		m.visitChild(sub, c, &f, w, dueWithin(sub.node, due))
		m.release(start)
	}
	if len(f.own)+len(f.below) == 0 {
		return nil
	}
	slices.SortStableFunc(f.own, func(a, b finding) int { return a.check.id - b.check.id })
	return &findings{f.own, f.below}
}

func dueWithin(s *schema.Node, due []*check) (within []*check) {
	for _, c := range due {
		if c.owner.Ancestor(s.Depth) == s {
			within = append(within, c)
		}
	}
	return within
}

var nothing = &work{}

// visitChild visits the instances of one child that have work, and updates the parent's findings.
func (m *walker) visitChild(p *plan, parent *cursor, f *findings, w *work, due []*check) {
	changed := w.below[p.node]
	sweep := w.fresh || due != nil
	if !sweep && changed == nil {
		return
	}
	start := len(m.set)
	if sweep || p.node.Kind == schema.Container {
		m.instances(parent, p.node)
	} else {
		for key := range changed {
			m.entries(parent, p.node, key)
		}
	}
	instances := m.set[start:]
	if len(instances) == 0 {
		delete(f.below, branch{node: p.node})
	}
	for key, child := range changed {
		if child.fresh {
			delete(f.below, branch{p.node, key})
		}
	}
	for _, c := range instances {
		b, child := branch{node: p.node}, w
		if c.node != nil {
			b.key = c.node.Key()
		}
		if !w.fresh {
			child = cmp.Or(changed[b.key], nothing)
		}
		if found := m.visit(p, c, f.below[b], child, due); found == nil {
			delete(f.below, b)
		} else if f.below == nil {
			f.below = map[branch]*findings{b: found}
		} else {
			f.below[b] = found
		}
	}
}
