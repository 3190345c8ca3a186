package schema

import (
	"slices"
	"strconv"
	"strings"
)

// finishChildren turns the drafts under d into the children of n.
func (c *compiler) finishChildren(d *draft, n *Node) {
	n.byName = map[string][]*Node{}
	kids, keyCount := d.kids, 0
	if key := d.props.first("key"); key != nil {
		var keys []*draft
		for name := range strings.FieldsSeq(key.arg) {
			k := key.follow(name, d.kids, d.module)
			if k.kind != Leaf || k.removed || !c.supported(k.props) || slices.Contains(keys, k) {
				key.refuse("key %q must be a supported leaf of the list, named once", name)
			}
			keys = append(keys, k)
		}
		kids = slices.Concat(keys, slices.DeleteFunc(slices.Clone(kids), func(k *draft) bool { return slices.Contains(keys, k) }))
		keyCount = len(keys)
	}
	for _, k := range kids {
		c.finish(k, n, nil)
	}
	n.Keys = n.Children[:keyCount:keyCount]
	if n.Kind == List && n.Config && keyCount == 0 {
		d.source.refuse("list %q is configuration, so it needs a key", d.name)
	}
	for s := range d.props.all("unique") {
		n.addUnique(s, d)
	}
}

func (n *Node) addUnique(s *statement, list *draft) {
	var leaves []*Node
	for nodeID := range strings.FieldsSeq(s.arg) {
		leaf := s.follow(nodeID, list.kids, list.module)
		if leaf.kind != Leaf {
			s.refuse("unique %q is not a leaf", nodeID)
		}
		if leaf.node == nil || !leaf.node.Config {
			return
		}
		for above := leaf.node.Parent; above != n; above = above.Parent {
			if above.Kind == List {
				s.refuse("unique %q is inside another list", nodeID)
			}
		}
		leaves = append(leaves, leaf.node)
	}
	n.Uniques = append(n.Uniques, leaves)
}

func (c *compiler) finish(d *draft, parent, within *Node) {
	if d.kind == operation || d.removed || !c.supported(d.props) {
		return
	}
	n := &Node{
		Kind: d.kind, Name: d.name, Module: d.module, Parent: parent, Depth: parent.Depth + 1,
		Index: len(parent.Children), Within: within, Config: parent.Config, Anyxml: d.source.keyword == "anyxml",
	}
	if within != nil {
		n.Config, n.Whens = within.Config, slices.Clip(within.Whens)
	}
	d.node = n
	for _, s := range d.props {
		c.setProperty(n, s)
	}
	if n.MaxElements > 0 && n.MinElements > n.MaxElements {
		d.source.refuse("%q has min-elements above max-elements", d.name)
	}
	if n.Kind == Choice || n.Kind == Case {
		c.finishAlternative(d, n)
		return
	}
	if parent.Child(n.Module, n.Name) != nil {
		d.source.refuse("%s is defined twice", n)
	}
	parent.Children = append(parent.Children, n)
	parent.byName[n.Name] = append(parent.byName[n.Name], n)
	switch n.Kind {
	case Container, List:
		c.finishChildren(d, n)
	case Leaf, LeafList:
		if n.Type = c.compileType(d.props.first("type")); n.Config {
			c.implementTargets(n.Type)
		}
		c.leaves = append(c.leaves, pendingLeaf{n, slices.Collect(d.props.all("default"))})
	}
}

func (c *compiler) finishAlternative(d *draft, n *Node) {
	if n.Kind == Choice {
		n.Parent.Choices = append(n.Parent.Choices, n)
	} else {
		n.Within.Cases = append(n.Within.Cases, n)
	}
	for _, k := range d.kids {
		c.finish(k, n.Parent, n)
	}
	n.End = len(n.Parent.Children)
	if s := d.props.first("default"); s != nil {
		if n.Mandatory {
			s.refuse("choice %q is mandatory, so it cannot have a default", n.Name)
		}
		n.DefaultCase = s.target(d.kids, d.module).node
	}
}

func (c *compiler) setProperty(n *Node, s *statement) {
	switch s.keyword {
	case "config":
		// State stays state, whatever a grouping used inside it says.
		n.Config = n.Config && s.arg == "true"
	case "presence":
		n.Presence = true
	case "mandatory":
		n.Mandatory = s.arg == "true"
	case "ordered-by":
		n.UserOrdered = s.arg == "user"
	case "min-elements":
		n.MinElements = s.integer(0, 1<<31-1)
	case "max-elements":
		if s.arg != "unbounded" {
			n.MaxElements = s.integer(1, 1<<32-1)
		}
	case "must":
		n.Musts = append(n.Musts, c.expression(s, n))
	case "when":
		kind, onNode := kinds[s.parent.keyword]
		n.Whens = append(n.Whens, When{c.expression(s, n), onNode && kind != Choice && kind != Case})
	default:
		if s.isExtension() {
			module, name := s.resolve(s.keyword)
			n.Extensions = append(n.Extensions, module.Name+":"+name)
		}
	}
}

func (s *statement) integer(least, most int64) int {
	v, err := strconv.ParseInt(s.arg, 10, 64)
	if err != nil || v < least || v > most {
		s.refuse("%s is %q, but must be a number from %d to %d", s.keyword, s.arg, least, most)
	}
	return int(v)
}
