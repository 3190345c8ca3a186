package validate

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"keelson.dev/keelson/libs/yang/pattern"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/xpath"
)

func (c compiler) booleanCall(call *xpath.Call) program[bool] {
	switch args := call.Args; call.Name {
	case "boolean":
		return c.boolean(args[0])
	case "not":
		return mapped(c.boolean(args[0]), func(b bool) bool { return !b })
	case "starts-with":
		return zipped(c.text(args[0]), c.text(args[1]), strings.HasPrefix)
	case "contains":
		return zipped(c.text(args[0]), c.text(args[1]), strings.Contains)
	case "re-match":
		return zipped(c.text(args[0]), c.matcher(args[1]), func(s string, re *regexp.Regexp) bool { return re != nil && re.MatchString(s) })
	case "derived-from", "derived-from-or-self":
		return c.derivedFrom(args[0], args[1], call.Name == "derived-from-or-self")
	case "bit-is-set":
		value := ofFirst(c.nodes(args[0]), schema.Value{}, valueOf)
		return zipped(value, c.text(args[1]), func(v schema.Value, bit string) bool {
			return v.Type != nil && v.Type.Base == schema.Bits && slices.Contains(strings.Fields(v.Text), bit)
		})
	}
	// What remains is true(), false() and lang(), and configuration has no language.
	return constant(call.Name == "true")
}

func valueOf(_ *machine, c *cursor) schema.Value { return c.value() }

// matcher gives nil for a pattern that comes from data and is malformed: it matches nothing.
func (c compiler) matcher(e xpath.Expr) program[*regexp.Regexp] {
	compile := func(text string) *regexp.Regexp {
		re, _ := pattern.Compile(text)
		return re
	}
	if literal, ok := e.(xpath.Literal); ok {
		return constant(compile(string(literal)))
	}
	return mapped(c.text(e), compile)
}

func (c compiler) derivedFrom(nodes, name xpath.Expr, orSelf bool) program[bool] {
	qualified := c.identityText(name)
	return reduced(c.nodes(nodes), func(m *machine, at focus, set []*cursor) bool {
		base := m.schema.Identity(qualified(m, at))
		return slices.ContainsFunc(set, func(n *cursor) bool {
			id := n.value().Identity()
			return id != nil && (id.DerivedFrom(base) || orSelf && id == base)
		})
	})
}

func (c compiler) numberCall(call *xpath.Call) program[float64] {
	switch args := call.Args; call.Name {
	case "last":
		return func(_ *machine, at focus) float64 { return float64(at.size) }
	case "position":
		return func(_ *machine, at focus) float64 { return float64(at.position) }
	case "count":
		return reduced(c.nodes(args[0]), func(_ *machine, _ focus, set []*cursor) float64 { return float64(len(set)) })
	case "sum":
		return reduced(c.nodes(args[0]), func(m *machine, _ focus, set []*cursor) (sum float64) {
			for _, n := range set {
				sum += parseNumber(m.text(n))
			}
			return sum
		})
	case "string-length":
		return mapped(c.text(args[0]), func(s string) float64 { return float64(utf8.RuneCountInString(s)) })
	case "floor":
		return mapped(c.number(args[0]), math.Floor)
	case "ceiling":
		return mapped(c.number(args[0]), math.Ceil)
	case "round":
		return mapped(c.number(args[0]), round)
	case "enum-value":
		return mapped(ofFirst(c.nodes(args[0]), schema.Value{}, valueOf), func(v schema.Value) float64 {
			if v.Type == nil || v.Type.Base != schema.Enumeration {
				return math.NaN()
			}
			label, _ := v.Type.Label(v.Text)
			return float64(label.Value)
		})
	}
	return c.number(call.Args[0])
}

func round(f float64) float64 { return math.Floor(f + 0.5) }

func (c compiler) textCall(call *xpath.Call) program[string] {
	switch args := call.Args; call.Name {
	case "local-name", "name", "namespace-uri":
		return ofFirst(c.nodes(args[0]), "", func(_ *machine, n *cursor) string { return nameOf(n, call.Name) })
	case "concat":
		joined := c.text(args[0])
		for _, arg := range args[1:] {
			joined = zipped(joined, c.text(arg), func(a, b string) string { return a + b })
		}
		return joined
	case "substring-before", "substring-after":
		return zipped(c.text(args[0]), c.text(args[1]), func(s, separator string) string {
			before, after, found := strings.Cut(s, separator)
			if found && call.Name == "substring-before" {
				return before
			}
			return after
		})
	case "substring":
		return c.substring(args)
	case "normalize-space":
		return mapped(c.text(args[0]), collapse)
	case "translate":
		text, from, to := c.text(args[0]), c.text(args[1]), c.text(args[2])
		return func(m *machine, at focus) string {
			return translate(text(m, at), []rune(from(m, at)), []rune(to(m, at)))
		}
	}
	return c.text(call.Args[0])
}

func nameOf(n *cursor, function string) string {
	switch {
	case n.text || n.parent == nil:
		return ""
	case function == "namespace-uri":
		return n.schema.Module.Namespace
	case function == "name":
		return n.schema.Module.Name + ":" + n.schema.Name
	}
	return n.schema.Name
}

func collapse(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(whitespace, r) }), " ")
}

func (c compiler) substring(args []xpath.Expr) program[string] {
	text, start := c.text(args[0]), c.number(args[1])
	var length program[float64]
	if len(args) > 2 {
		length = c.number(args[2])
	}
	return func(m *machine, at focus) string {
		first, end, position := round(start(m, at)), math.Inf(1), 0.0
		if length != nil {
			end = first + round(length(m, at))
		}
		return strings.Map(func(r rune) rune {
			if position++; position >= first && position < end {
				return r
			}
			return -1
		}, text(m, at))
	}
}

func translate(s string, from, to []rune) string {
	return strings.Map(func(r rune) rune {
		switch i := slices.Index(from, r); {
		case i < 0:
			return r
		case i < len(to):
			return to[i]
		}
		return -1
	}, s)
}

func (c compiler) nodesCall(call *xpath.Call) program[[]*cursor] {
	switch call.Name {
	case "current":
		return func(m *machine, at focus) []*cursor {
			m.push(at.current)
			return m.set[len(m.set)-1:]
		}
	case "deref":
		nodes := c.nodes(call.Args[0])
		return func(m *machine, at focus) []*cursor {
			start := len(m.set)
			if set := nodes(m, at); len(set) > 0 {
				m.set = m.set[:start]
				m.deref(set[0])
			}
			return m.set[start:]
		}
	}
	// What remains is id(), and configuration has no IDs.
	return constant[[]*cursor](nil)
}
