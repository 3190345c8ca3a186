package validate

import (
	"math"
	"strconv"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/xpath"
)

// focus is XPath's context, with the node that current() returns.
type focus struct {
	node, current  *cursor
	position, size int
}

func at(c *cursor) focus { return focus{c, c, 1, 1} }

// A program is a compiled expression. One that returns nodes leaves them on top of the
// machine's stack, in document order; the others leave the stack as they found it.
type program[T any] func(*machine, focus) T

func constant[T any](v T) program[T] { return func(*machine, focus) T { return v } }

func mapped[A, R any](a program[A], f func(A) R) program[R] {
	return func(m *machine, at focus) R { return f(a(m, at)) }
}

func zipped[A, B, R any](a program[A], b program[B], f func(A, B) R) program[R] {
	return func(m *machine, at focus) R { return f(a(m, at), b(m, at)) }
}

// reduced turns a node-set into a plain value.
func reduced[R any](nodes program[[]*cursor], f func(*machine, focus, []*cursor) R) program[R] {
	return func(m *machine, at focus) R {
		start := m.mark()
		result := f(m, at, nodes(m, at))
		m.release(start)
		return result
	}
}

// ofFirst applies f to the first node of a set, and gives otherwise for an empty one.
func ofFirst[R any](nodes program[[]*cursor], otherwise R, f func(*machine, *cursor) R) program[R] {
	return reduced(nodes, func(m *machine, _ focus, set []*cursor) R {
		if len(set) == 0 {
			return otherwise
		}
		return f(m, set[0])
	})
}

// A compiler turns the parts of one expression into programs, converting types as XPath does.
type compiler struct{ *schema.Expr }

func (c compiler) boolean(e xpath.Expr) program[bool] {
	switch e.Type() {
	case xpath.NodeSet:
		return reduced(c.nodes(e), func(_ *machine, _ focus, set []*cursor) bool { return len(set) > 0 })
	case xpath.String:
		return mapped(c.text(e), func(s string) bool { return s != "" })
	case xpath.Number:
		return mapped(c.number(e), func(f float64) bool { return f != 0 && !math.IsNaN(f) })
	}
	b, ok := e.(*xpath.Binary)
	if !ok {
		return c.booleanCall(e.(*xpath.Call))
	}
	if b.Op != "and" && b.Op != "or" {
		return c.comparison(b)
	}
	left, right := c.boolean(b.Left), c.boolean(b.Right)
	if b.Op == "and" {
		return func(m *machine, at focus) bool { return left(m, at) && right(m, at) }
	}
	return func(m *machine, at focus) bool { return left(m, at) || right(m, at) }
}

func (c compiler) text(e xpath.Expr) program[string] {
	switch e.Type() {
	case xpath.NodeSet:
		return ofFirst(c.nodes(e), "", (*machine).text)
	case xpath.Boolean:
		return mapped(c.boolean(e), strconv.FormatBool)
	case xpath.Number:
		return mapped(c.number(e), formatNumber)
	}
	if literal, ok := e.(xpath.Literal); ok {
		return constant(string(literal))
	}
	return c.textCall(e.(*xpath.Call))
}

var arithmetic = map[string]func(a, b float64) float64{
	"+":   func(a, b float64) float64 { return a + b },
	"-":   func(a, b float64) float64 { return a - b },
	"*":   func(a, b float64) float64 { return a * b },
	"div": func(a, b float64) float64 { return a / b },
	"mod": math.Mod,
}

func (c compiler) number(e xpath.Expr) program[float64] {
	switch e.Type() {
	case xpath.NodeSet, xpath.String:
		return mapped(c.text(e), parseNumber)
	case xpath.Boolean:
		return mapped(c.boolean(e), func(b bool) float64 {
			if b {
				return 1
			}
			return 0
		})
	}
	switch e := e.(type) {
	case xpath.Numeral:
		return constant(parseNumber(string(e)))
	case *xpath.Binary:
		return zipped(c.number(e.Left), c.number(e.Right), arithmetic[e.Op])
	}
	return c.numberCall(e.(*xpath.Call))
}

func (c compiler) nodes(e xpath.Expr) program[[]*cursor] {
	switch e := e.(type) {
	case *xpath.Path:
		return c.path(e)
	case *xpath.Binary:
		left, right := c.nodes(e.Left), c.nodes(e.Right)
		return func(m *machine, at focus) []*cursor {
			start := len(m.set)
			left(m, at)
			right(m, at)
			return m.ordered(start)
		}
	}
	return c.nodesCall(e.(*xpath.Call))
}

const whitespace = " \t\r\n"

func parseNumber(s string) float64 {
	s = strings.Trim(s, whitespace)
	if s == "" || strings.Trim(strings.TrimPrefix(s, "-"), "0123456789.") != "" {
		return math.NaN()
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil && !math.IsInf(f, 0) {
		return math.NaN()
	}
	return f
}

func formatNumber(f float64) string {
	switch {
	case f == 0:
		return "0"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
