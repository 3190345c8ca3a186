package schema

import (
	"cmp"
	"slices"
	"strings"
)

var kinds = map[string]Kind{
	"container": Container, "list": List, "leaf": Leaf, "leaf-list": LeafList, "anydata": Anydata, "anyxml": Anydata,
	"choice": Choice, "case": Case,
	"rpc": operation, "action": operation, "notification": operation, "input": operation, "output": operation,
}

// A draft is a schema node whose properties are still statements, which refine and deviate edit.
// Drafts of one grouping share the backing array of props, so edits copy it.
type draft struct {
	kind   Kind
	name   string
	module *Module
	source *statement
	props  statements
	kids   []*draft
	depth  int
	// removed is set by deviate not-supported.
	removed bool
	node    *Node
}

func (d *draft) add(props ...*statement) { d.props = slices.Concat(d.props, props) }

func (d *draft) drop(match func(*statement) bool) (found bool) {
	before := len(d.props)
	d.props = slices.DeleteFunc(slices.Clone(d.props), match)
	return len(d.props) < before
}

// override adds the substatements of a refine or deviate replace in place of those of the same keyword.
func (d *draft) override(by *statement) {
	for _, s := range by.subs {
		if s.keyword != "must" && s.keyword != "if-feature" && !s.isExtension() {
			d.drop(func(p *statement) bool { return p.keyword == s.keyword })
		}
	}
	d.add(by.subs...)
}

// implement marks a module, and those that it augments or deviates, as implemented.
func (c *compiler) implement(m *Module) {
	if m.Implemented {
		return
	}
	m.Implemented, c.grown = true, true
	for _, s := range c.body(m) {
		if s.keyword == "augment" || s.keyword == "deviation" {
			for _, step := range steps(s.arg) {
				target, _ := s.resolve(step)
				c.implement(target)
			}
		}
	}
}

func steps(nodeID string) []string {
	return strings.FieldsFunc(nodeID, func(r rune) bool { return r == '/' || r <= ' ' })
}

func (c *compiler) buildTree() {
	c.expanded, c.leaves = 0, nil
	root := &draft{}
	var amendments statements
	for _, m := range c.schema.Modules {
		if !m.Implemented {
			continue
		}
		body := c.body(m)
		root.kids = append(root.kids, c.expand(body, m, 1)...)
		for s := range body.all("typedef") {
			c.typedef(s)
		}
		amendments = append(amendments, body...)
	}
	for _, s := range shortestFirst(amendments) {
		c.augment(s, s.target(root.kids, nil), s.file.moduleOf(""))
	}
	for s := range amendments.all("deviation") {
		s.target(root.kids, nil).deviate(s)
	}
	c.schema.Root = &Node{Config: true, Module: &Module{Schema: c.schema}}
	c.finishChildren(root, c.schema.Root)
}

// shortestFirst returns the augments so that each comes after any that could create its target.
func shortestFirst(list statements) statements {
	return slices.SortedStableFunc(list.all("augment"), func(a, b *statement) int {
		return cmp.Compare(strings.Count(a.arg, "/"), strings.Count(b.arg, "/"))
	})
}

// expand returns the nodes that a list of statements defines in a module's namespace.
func (c *compiler) expand(list statements, m *Module, depth int) []*draft {
	var out []*draft
	for _, s := range list {
		kind, isNode := kinds[s.keyword]
		if !isNode && s.keyword != "uses" {
			continue
		}
		if c.expanded++; c.expanded > MaxNodes || depth > MaxDepth {
			s.refuse("the schema has more than %d nodes or %d levels once groupings are expanded", MaxNodes, MaxDepth)
		}
		if !isNode {
			out = append(out, c.use(s, m, depth)...)
			continue
		}
		d := &draft{kind: kind, name: cmp.Or(s.arg, s.keyword), module: m, source: s, props: s.subs, depth: depth}
		d.adopt(c.expand(s.subs, m, depth+1))
		if s.keyword == "rpc" || s.keyword == "action" {
			for _, name := range []string{"input", "output"} {
				if s.subs.first(name) == nil {
					d.kids = append(d.kids, &draft{kind: operation, name: name, module: m, source: s, depth: depth + 1})
				}
			}
		}
		out = append(out, d)
	}
	return out
}

// adopt appends children, giving a choice's shorthand nodes their implied cases.
func (d *draft) adopt(kids []*draft) {
	for _, k := range kids {
		switch {
		case d.kind == Choice && k.kind != Case:
			k = &draft{kind: Case, name: k.name, module: k.module, source: k.source, kids: []*draft{k}, depth: k.depth}
		case d.kind != Choice && k.kind == Case:
			k.source.refuse("case %q is not in a choice", k.name)
		}
		d.kids = append(d.kids, k)
	}
}

func (c *compiler) use(s *statement, m *Module, depth int) []*draft {
	grouping := s.definition("grouping")
	leave := c.enter(grouping)
	nodes := c.expand(grouping.subs, m, depth)
	leave()
	for _, a := range shortestFirst(s.subs) {
		c.augment(a, a.target(nodes, m), m)
	}
	for r := range s.subs.all("refine") {
		r.target(nodes, m).override(r)
	}
	return conditioned(nodes, s)
}

func (c *compiler) augment(s *statement, target *draft, m *Module) {
	if target.kind == Leaf || target.kind == LeafList || target.kind == Anydata {
		s.refuse("%s cannot be augmented: it has no children", target.name)
	}
	first := len(target.kids)
	target.adopt(c.expand(s.subs, m, target.depth+1))
	conditioned(target.kids[first:], s)
}

// conditioned passes the conditions and extensions of a uses or augment on to the nodes that it made.
func conditioned(nodes []*draft, by *statement) []*draft {
	for _, s := range by.subs {
		if s.keyword == "when" || s.keyword == "if-feature" || s.isExtension() {
			for _, d := range nodes {
				d.add(s)
			}
		}
	}
	return nodes
}

// target follows the schema node identifier that is the argument of s.
func (s *statement) target(among []*draft, local *Module) *draft {
	return s.follow(s.arg, among, local)
}

// follow walks a schema node identifier. Inside a grouping, the file's own prefix stands for
// local, the module that uses the grouping.
func (s *statement) follow(nodeID string, among []*draft, local *Module) *draft {
	var found *draft
	for _, step := range steps(nodeID) {
		module, name := s.resolve(step)
		if local != nil && module == s.file.moduleOf("") {
			module = local
		}
		i := slices.IndexFunc(among, func(d *draft) bool { return d.name == name && d.module == module })
		if i < 0 {
			s.refuse("%s %q: there is no node %s", s.keyword, nodeID, step)
		}
		found, among = among[i], among[i].kids
	}
	if found == nil {
		s.refuse("%s names no node", s.keyword)
	}
	return found
}

func (d *draft) deviate(deviation *statement) {
	for s := range deviation.subs.all("deviate") {
		switch s.arg {
		case "not-supported":
			d.removed = true
		case "replace":
			d.override(s)
		case "add":
			for _, p := range s.subs {
				if grammar()[d.source.keyword].single[p.keyword] && d.props.first(p.keyword) != nil {
					p.refuse("%s already has a %s: use deviate replace", d.name, p.keyword)
				}
			}
			d.add(s.subs...)
		case "delete":
			for _, p := range s.subs {
				if !p.isExtension() && !d.drop(func(q *statement) bool { return q.keyword == p.keyword && q.arg == p.arg }) {
					p.refuse("%s has no %s %q to delete", d.name, p.keyword, p.arg)
				}
			}
		}
	}
}
