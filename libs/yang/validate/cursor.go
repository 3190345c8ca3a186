package validate

import (
	"cmp"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// A cursor is a node of the accessible tree of RFC 7950 section 6.4.1: the configuration, plus
// the defaults in use and the containers without presence. Those are never stored, but made up
// when a step reaches them.
type cursor struct {
	parent *cursor
	schema *schema.Node
	// node is nil for what is made up.
	node *tree.Node
	// position is the index in a list, leaf-list or list of defaults.
	position int32
	// blank marks the stand-in, without value or children, on which a node's when is evaluated.
	blank bool
	text  bool
	// targets caches what the leafref paths that start here lead to.
	targets map[targetQuery]map[string][]*cursor
}

func (c *cursor) value() schema.Value {
	if c.node == nil && !c.blank && c.schema.Defaults != nil {
		return c.schema.Defaults[c.position]
	}
	return c.node.Value()
}

func (c *cursor) isInner() bool { return c.schema.Kind <= schema.List }

func (c *cursor) depth() int {
	if c.text {
		return c.schema.Depth + 1
	}
	return c.schema.Depth
}

func (c *cursor) ancestor(depth int) *cursor {
	for c.depth() > depth {
		c = c.parent
	}
	return c
}

func (c *cursor) path() schema.Path {
	switch {
	case c.parent == nil:
		return nil
	case c.text:
		return c.parent.path()
	case c.node == nil:
		return append(c.parent.path(), schema.Step{Node: c.schema})
	}
	return append(c.parent.path(), c.node.Step())
}

func documentOrder(a, b *cursor) int {
	if a == b {
		return 0
	}
	if da, db := a.depth(), b.depth(); da != db {
		return cmp.Or(documentOrder(a.ancestor(db), b.ancestor(da)), da-db)
	}
	return cmp.Or(documentOrder(a.parent, b.parent), a.schema.Index-b.schema.Index, int(a.position-b.position))
}

// A machine is the scratch space of one validation. Cursors and node-sets live on stacks, and
// whatever turns a node-set into a plain value releases it, so evaluation does not allocate.
type machine struct {
	*Validator
	set     []*cursor
	chunks  []*[chunkSize]cursor
	used    int
	indexes []int
	// deciding holds the nodes whose when is being evaluated, which ends circular conditions.
	deciding []*schema.Node
	// trace, if set, is told of every configured node that a step reaches.
	trace func(*cursor)
	found []finding
	// running is the check that found is being filled by.
	running *check
}

const chunkSize = 64

type mark struct{ set, used int }

func (m *machine) mark() mark { return mark{len(m.set), m.used} }

func (m *machine) release(to mark) { m.set, m.used = m.set[:to.set], to.used }

func (m *machine) cursor(parent *cursor, s *schema.Node, n *tree.Node, position int) *cursor {
	if m.used == len(m.chunks)*chunkSize {
		m.chunks = append(m.chunks, new([chunkSize]cursor))
	}
	c := &m.chunks[m.used/chunkSize][m.used%chunkSize]
	m.used++
	*c = cursor{parent: parent, schema: s, node: n, position: int32(position)}
	if m.trace != nil && n != nil {
		m.trace(c)
	}
	return c
}

func (m *machine) push(c *cursor) { m.set = append(m.set, c) }

// instances pushes the nodes of s under parent, and returns them.
func (m *machine) instances(parent *cursor, s *schema.Node) []*cursor {
	start := len(m.set)
	switch n := parent.node.Child(s); {
	case n == nil:
		if m.implied(parent, s) {
			for i := range max(len(s.Defaults), 1) {
				m.push(m.cursor(parent, s, nil, i))
			}
		}
	case n.Form() == tree.List || n.Form() == tree.LeafList:
		for i, item := range n.Children() {
			m.push(m.cursor(parent, s, item, i))
		}
	default:
		m.push(m.cursor(parent, s, n, 0))
	}
	return m.set[start:]
}

// entries pushes the items of a list or leaf-list that have a key, or begin with it.
func (m *machine) entries(parent *cursor, s *schema.Node, key string) {
	list := parent.node.Child(s)
	m.indexes = list.Matching(m.indexes[:0], key)
	for _, i := range m.indexes {
		m.push(m.cursor(parent, s, list.Children()[i], i))
	}
}

// implied reports whether s, which is not configured, exists under parent all the same.
func (m *machine) implied(parent *cursor, s *schema.Node) bool {
	if !s.Implicit() || parent.blank {
		return false
	}
	for c := s.Within; c != nil && parent.node.FirstIn(c) == nil; c = c.Within.Within {
		if choice := c.Within; choice.DefaultCase != c || parent.node.FirstIn(choice) != nil {
			return false
		}
	}
	return m.falseWhen(parent, s) == nil
}

// falseWhen returns a condition that forbids s under parent, or nil.
func (m *machine) falseWhen(parent *cursor, s *schema.Node) (failed *schema.Expr) {
	if len(s.Whens) == 0 || slices.Contains(m.deciding, s) {
		return nil
	}
	m.deciding = append(m.deciding, s)
	start := m.mark()
	for _, when := range s.Whens {
		context := parent
		if when.OnSelf {
			context = m.cursor(parent, s, nil, 0)
			context.blank = true
		}
		if !m.whens[when.Expr](m, at(context)) {
			failed = when.Expr
			break
		}
	}
	m.release(start)
	m.deciding = m.deciding[:len(m.deciding)-1]
	return failed
}

// text returns XPath's string-value of a node.
func (m *machine) text(c *cursor) string {
	if !c.isInner() {
		return c.value().Text
	}
	var b strings.Builder
	start := m.mark()
	for _, s := range c.schema.Children {
		for _, child := range m.instances(c, s) {
			b.WriteString(m.text(child))
		}
	}
	m.release(start)
	return b.String()
}
