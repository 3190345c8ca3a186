package validate

import (
	"slices"

	"keelson.dev/keelson/libs/yang/xpath"
)

// along pushes the nodes on an axis from c, the nearest first.
func (m *machine) along(axis xpath.Axis, c *cursor) {
	if axis == xpath.Self || axis == xpath.DescendantOrSelf || axis == xpath.AncestorOrSelf {
		m.push(c)
	}
	switch axis {
	case xpath.Child:
		m.children(c)
	case xpath.Descendant, xpath.DescendantOrSelf:
		start := len(m.set)
		m.children(c)
		m.withDescendants(start)
	case xpath.Parent:
		if c.parent != nil {
			m.push(c.parent)
		}
	case xpath.Ancestor, xpath.AncestorOrSelf:
		for c = c.parent; c != nil; c = c.parent {
			m.push(c)
		}
	case xpath.FollowingSibling, xpath.PrecedingSibling, xpath.Following, xpath.Preceding:
		m.beside(axis, c)
	}
}

func (m *machine) children(c *cursor) {
	for _, s := range c.schema.Children {
		m.instances(c, s)
	}
	if !c.text && c.value().Text != "" {
		text := m.cursor(c, c.schema, c.node, int(c.position))
		text.text = true
		m.push(text)
	}
}

// withDescendants adds the descendants of the nodes from start on, and orders them all.
func (m *machine) withDescendants(start int) {
	for i := start; i < len(m.set); i++ {
		m.children(m.set[i])
	}
	m.ordered(start)
}

func (m *machine) beside(axis xpath.Axis, c *cursor) {
	backwards := axis == xpath.Preceding || axis == xpath.PrecedingSibling
	siblingsOnly := axis == xpath.FollowingSibling || axis == xpath.PrecedingSibling
	start := len(m.set)
	for ; c.parent != nil; c = c.parent {
		level := len(m.set)
		m.children(c.parent)
		m.set = m.set[:level+len(slices.DeleteFunc(m.set[level:], func(sibling *cursor) bool {
			order := documentOrder(sibling, c)
			return order == 0 || order < 0 != backwards
		}))]
		if siblingsOnly {
			break
		}
	}
	if !siblingsOnly {
		m.withDescendants(start)
	}
	if backwards {
		slices.Reverse(m.set[start:])
	}
}
