package validate

import (
	"math/big"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/xpath"
)

var (
	mirrored  = map[string]string{"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	relations = map[string]func(a, b float64) bool{
		"=":  func(a, b float64) bool { return a == b },
		"!=": func(a, b float64) bool { return a != b },
		"<":  func(a, b float64) bool { return a < b },
		"<=": func(a, b float64) bool { return a <= b },
		">":  func(a, b float64) bool { return a > b },
		">=": func(a, b float64) bool { return a >= b },
	}
)

// comparison follows XPath 1.0 section 3.4.
func (c compiler) comparison(b *xpath.Binary) program[bool] {
	op, left, right := b.Op, b.Left, b.Right
	if left.Type() != xpath.NodeSet && right.Type() == xpath.NodeSet {
		op, left, right = mirrored[op], right, left
	}
	equality, equal, holds := op == "=" || op == "!=", op == "=", relations[op]
	either := func(t xpath.Type) bool { return left.Type() == t || right.Type() == t }
	switch {
	case left.Type() == xpath.NodeSet && right.Type() == xpath.Boolean:
		// As in libyang, and unlike XPath, an empty node-set compares with nothing. Models rely on
		// it: by XPath, no SR Linux interface could join a LAG.
		return zipped(c.boolean(left), c.number(right), func(exists bool, b float64) bool { return exists && holds(1, b) })
	case equality && either(xpath.Boolean):
		return zipped(c.boolean(left), c.boolean(right), func(a, b bool) bool { return (a == b) == equal })
	case left.Type() == xpath.NodeSet && equality && right.Type() == xpath.String:
		return c.nodesEqualText(left, right, equal)
	case left.Type() == xpath.NodeSet && equality && right.Type() == xpath.NodeSet:
		return c.nodesAgainst(left, right, func(a, b string) bool { return (a == b) == equal })
	case left.Type() == xpath.NodeSet:
		return c.nodesAgainst(left, right, exactly(holds))
	case equality && !either(xpath.Number):
		return zipped(c.text(left), c.text(right), func(a, b string) bool { return (a == b) == equal })
	}
	return zipped(c.number(left), c.number(right), holds)
}

// exactly compares texts as numbers, and tells apart 64-bit values that round to one double.
func exactly(holds func(a, b float64) bool) func(a, b string) bool {
	const safeDigits, mostDigits = 15, 64
	return func(a, b string) bool {
		x, y := parseNumber(a), parseNumber(b)
		if digits := max(len(a), len(b)); x == y && digits > safeDigits && digits < mostDigits {
			p, okP := new(big.Rat).SetString(a)
			q, okQ := new(big.Rat).SetString(b)
			if okP && okQ {
				return holds(float64(p.Cmp(q)), 0)
			}
		}
		return holds(x, y)
	}
}

// nodesAgainst reports whether holds is true of any node on the left and the value, or any node, on the right.
func (c compiler) nodesAgainst(left, right xpath.Expr, holds func(a, b string) bool) program[bool] {
	if right.Type() == xpath.NodeSet {
		others := c.nodes(right)
		return reduced(c.nodes(left), func(m *machine, at focus, set []*cursor) bool {
			return len(set) > 0 && slices.ContainsFunc(others(m, at), func(other *cursor) bool {
				return m.anyText(set, m.text(other), holds)
			})
		})
	}
	other := c.text(right)
	if numeral, ok := right.(xpath.Numeral); ok {
		other = constant(string(numeral))
	}
	return reduced(c.nodes(left), func(m *machine, at focus, set []*cursor) bool {
		return len(set) > 0 && m.anyText(set, other(m, at), holds)
	})
}

func (m *machine) anyText(set []*cursor, other string, holds func(a, b string) bool) bool {
	return slices.ContainsFunc(set, func(n *cursor) bool { return holds(m.text(n), other) })
}

// nodesEqualText reads the text as a value of each node's type, as libyang does. That is what
// lets a model compare an identityref with 'prefix:name'.
func (c compiler) nodesEqualText(left, right xpath.Expr, equal bool) program[bool] {
	other, asIdentity := c.text(right), c.identityText(right)
	return reduced(c.nodes(left), func(m *machine, at focus, set []*cursor) bool {
		return slices.ContainsFunc(set, func(n *cursor) bool {
			v := n.value()
			switch {
			case v.Type == nil || v.Type.Verbatim():
				return (m.text(n) == other(m, at)) == equal
			case v.Type.Base == schema.Identityref:
				return (v.Text == asIdentity(m, at)) == equal
			}
			return (v.Text == c.canonical(n.schema, v.Type, other(m, at))) == equal
		})
	})
}

// canonical returns text as a value of the type would have it, or unchanged if it is no such value.
func (c compiler) canonical(leaf *schema.Node, t *schema.Type, text string) string {
	if t.Verbatim() || t.Base >= schema.RawJSON {
		return text
	}
	if v, err := leaf.ParseAs(t, schema.Literal{Text: text, Prefixes: c.ValueModule}); err == nil {
		return v.Text
	}
	return text
}

// identityText evaluates a string and rewrites it from prefix:name to module:name.
func (c compiler) identityText(e xpath.Expr) program[string] {
	qualify := func(text string) string {
		prefix, name, ok := strings.Cut(text, ":")
		if !ok {
			prefix, name = "", text
		}
		if module := c.ValueModule(prefix); module != nil && module.Identity(name) != nil {
			return module.Identity(name).Qualified
		}
		return text
	}
	if literal, ok := e.(xpath.Literal); ok {
		return constant(qualify(string(literal)))
	}
	return mapped(c.text(e), qualify)
}
