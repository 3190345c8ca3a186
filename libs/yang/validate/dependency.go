package validate

import (
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/xpath"
)

// A reader is a check that depends on a schema node. When an instance of that node changes, the
// check is due everywhere under the instance's ancestor at depth scope.
type reader struct {
	check *check
	scope int
	// seeking marks a leafref's search through a list, which a new entry cannot make fail.
	seeking bool
}

// dependencies is worked out from the schema alone, so a validated tree needs no bookkeeping.
type dependencies struct {
	readers map[*schema.Node][]reader
	// global holds the checks that could read anything.
	global []*check
	// instances holds the checks of instance-identifiers, which any node's going could break.
	instances []*check
	// decisive holds the nodes on which the existence of others depends.
	decisive map[*schema.Node]bool
}

// A place is a schema node that an expression can reach, and the highest depth passed on the way.
type place struct {
	node  *schema.Node
	scope int
}

type analysis struct {
	*dependencies
	check   *check
	seeking bool
	// deciding is set inside a when or choice.
	deciding bool
	// unbounded is set when the check could read anything.
	unbounded bool
	read      map[read]bool
	decided   map[place]bool
}

type read struct {
	place
	seeking bool
}

func analyse(checks []*check) *dependencies {
	d := &dependencies{readers: map[*schema.Node][]reader{}, decisive: map[*schema.Node]bool{}}
	for _, c := range checks {
		a := &analysis{dependencies: d, check: c, read: map[read]bool{}, decided: map[place]bool{}}
		c.reads(a, place{c.owner, c.owner.Depth})
		// An owner that is not configured comes and goes with its conditions.
		for n := c.owner; n.Depth > 0 && n.Implicit(); n = n.Parent {
			a.conditions(place{n.Parent, n.Depth - 1}, n)
		}
		if a.unbounded {
			d.global = append(d.global, c)
		}
	}
	if d.global != nil {
		// One of these may be a when, which would make every node decisive.
		d.global, d.instances = append(d.global, d.instances...), nil
	}
	return d
}

func (a *analysis) depend(parent place, s *schema.Node) {
	if a.deciding {
		a.decisive[s] = true
	}
	if r := (read{place{s, parent.scope}, a.seeking}); !a.read[r] {
		a.read[r] = true
		a.readers[s] = append(a.readers[s], reader{a.check, parent.scope, a.seeking})
	}
}

// enter steps down to a child. Every step down is recorded, so a subtree that appears or goes
// need only alert the readers of its top node.
func (a *analysis) enter(parent place, s *schema.Node) place {
	if a.depend(parent, s); s.Implicit() {
		a.conditions(parent, s)
	}
	return place{s, parent.scope}
}

// presence records whether a child or choice is configured, and whether it may be.
func (a *analysis) presence(parent place, s *schema.Node) {
	a.depend(parent, s)
	a.conditions(parent, s)
}

// conditions records what decides if a node may exist: its whens, and the choices around it.
func (a *analysis) conditions(parent place, s *schema.Node) {
	self := place{s, parent.scope}
	if a.decided[self] {
		return
	}
	a.decided[self] = true
	seeking, deciding := a.seeking, a.deciding
	a.seeking, a.deciding = false, true
	outermost := s
	for outermost.Within != nil {
		outermost = outermost.Within
	}
	if outermost.Kind == schema.Choice {
		for _, rival := range parent.node.Children[outermost.Index:outermost.End] {
			a.depend(parent, rival)
		}
	}
	for _, when := range s.Whens {
		if when.OnSelf {
			a.expression(when.Expr, self)
		} else {
			a.expression(when.Expr, parent)
		}
	}
	a.seeking, a.deciding = seeking, deciding
}

func (a *analysis) expression(e *schema.Expr, context place) []place {
	return tracer{a, e, context}.visit(e.Syntax, []place{context})
}

// referents returns where the references among a leaf's types lead.
func (a *analysis) referents(leaf place, seeking bool) (targets []place) {
	if leaf.node.Type == nil || !leaf.node.Config {
		return nil
	}
	for _, t := range leaf.node.Type.Alternatives() {
		switch {
		case t.Base == schema.InstanceIdentifier && seeking:
			a.instances = append(a.instances, a.check)
		case t.Base == schema.InstanceIdentifier:
			a.unbounded = true
		case t.Base == schema.Leafref:
			a.seeking = seeking
			targets = append(targets, a.expression(t.Path, leaf)...)
			a.seeking = false
		}
	}
	return targets
}

// A tracer runs an expression over the schema instead of the data.
type tracer struct {
	*analysis
	expr    *schema.Expr
	current place
}

// visit returns the places of a node-set, or nil for other types.
func (t tracer) visit(e xpath.Expr, context []place) []place {
	switch e := e.(type) {
	case *xpath.Path:
		return t.path(e, context)
	case *xpath.Call:
		return t.call(e, context)
	case *xpath.Binary:
		both := slices.Concat(t.visit(e.Left, context), t.visit(e.Right, context))
		if e.Op == "|" {
			return both
		}
		if e.Op != "and" && e.Op != "or" {
			t.values(both)
		}
	}
	return nil
}

func (t tracer) call(call *xpath.Call, context []place) (result []place) {
	var args []place
	for _, arg := range call.Args {
		args = append(args, t.visit(arg, context)...)
	}
	switch call.Name {
	case "current":
		return []place{t.current}
	case "deref":
		for _, leaf := range args {
			result = append(result, t.referents(leaf, false)...)
		}
	case "not", "boolean", "count", "name", "local-name", "namespace-uri":
	default:
		t.values(args)
	}
	return result
}

// values records the reading of string-values, which take in all that is below a node.
func (t tracer) values(places []place) {
	for _, p := range places {
		for _, child := range p.node.Children {
			t.values([]place{t.enter(p, child)})
		}
	}
}

func (t tracer) path(p *xpath.Path, places []place) []place {
	if p.Start != nil {
		places = t.visit(p.Start, places)
	} else if p.Absolute {
		places = []place{{t.current.node.Ancestor(0), 0}}
	}
	t.predicates(p.Filters, places)
	for _, s := range p.Steps {
		var next []place
		for _, from := range places {
			for _, to := range t.step(s, from) {
				if !slices.Contains(next, to) {
					next = append(next, to)
				}
			}
		}
		places = next
		t.predicates(s.Predicates, places)
	}
	return places
}

func (t tracer) predicates(list []xpath.Expr, places []place) {
	seeking := t.seeking
	t.seeking = false
	for _, e := range list {
		t.visit(e, places)
	}
	t.seeking = seeking
}

// step may return more places than the step's test would let through.
func (t tracer) step(s xpath.Step, from place) (places []place) {
	switch {
	case s.Axis == xpath.Child && s.Test == xpath.Named:
		if child := from.node.Child(t.expr.NodeModule(s.Prefix), s.Name); child != nil {
			places = append(places, t.enter(from, child))
		}
	case s.Axis == xpath.Child && s.Test == xpath.Wildcard:
		for _, child := range from.node.Children {
			places = append(places, t.enter(from, child))
		}
	case s.Axis == xpath.Self:
		places = append(places, from)
	case s.Axis == xpath.Parent:
		if parent := from.node.Parent; parent != nil {
			places = append(places, place{parent, min(from.scope, parent.Depth)})
		}
	default:
		t.unbounded = true
	}
	return places
}
