package xpath

import (
	"fmt"
	"strings"
)

const (
	// MaxLength bounds an expression's length in bytes.
	MaxLength = 64 << 10
	// MaxDepth bounds the nesting of parentheses, predicates and calls.
	MaxDepth = 100
)

// Parse returns the expression's syntax tree, or an error with the position of the first problem.
func Parse(text string) (Expr, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the expression is longer than %d bytes", MaxLength)
	}
	p := &parser{text: text}
	p.advance(0)
	e := p.expr()
	if p.rest() != "" {
		p.fail("unexpected %.12q", p.rest())
	}
	if p.err != nil {
		return nil, p.err
	}
	return e, nil
}

// The parser's position is always past white space.
type parser struct {
	text       string
	pos, depth int
	err        error
}

// fail keeps the first problem and skips to the end, which ends every loop.
func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("at character %d: %s", p.pos+1, fmt.Sprintf(format, args...))
	}
	p.pos = len(p.text)
}

func (p *parser) rest() string { return p.text[p.pos:] }

func (p *parser) advance(n int) {
	p.pos = len(p.text) - len(strings.TrimLeft(p.text[p.pos+n:], " \t\r\n"))
}

func (p *parser) take(token string) bool {
	if !strings.HasPrefix(p.rest(), token) {
		return false
	}
	// A word is a token only as a whole name: "or" does not begin "order".
	if n := nameLength(token); n > 0 && nameLength(p.rest()) != n {
		return false
	}
	p.advance(len(token))
	return true
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.fail("expected %s", token)
	}
}

func (p *parser) needNodes(e Expr, user string) {
	if e.Type() != NodeSet {
		p.fail("%s needs a node-set", user)
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func nameLength(s string) int {
	for i := range len(s) {
		c := s[i]
		starts := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		continues := i > 0 && (isDigit(c) || c == '-' || c == '.')
		if !starts && !continues {
			return i
		}
	}
	return len(s)
}

func (p *parser) expr() Expr {
	if p.depth++; p.depth > MaxDepth {
		p.fail("nested more than %d deep", MaxDepth)
		return Literal("")
	}
	defer func() { p.depth-- }()
	return p.binary(0)
}

var precedence = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "div", "mod"}}

func (p *parser) binary(level int) Expr {
	if level == len(precedence) {
		return p.unary()
	}
	e := p.binary(level + 1)
	for i := 0; i < len(precedence[level]); i++ {
		if op := precedence[level][i]; p.take(op) {
			e, i = &Binary{op, e, p.binary(level + 1)}, -1
		}
	}
	return e
}

func (p *parser) unary() Expr {
	negations := 0
	for p.take("-") {
		negations++
	}
	e := p.path()
	for p.take("|") {
		right := p.path()
		p.needNodes(e, "|")
		p.needNodes(right, "|")
		e = &Binary{"|", e, right}
	}
	for range negations {
		e = &Binary{"*", Numeral("-1"), e}
	}
	return e
}

func (p *parser) path() Expr {
	path := &Path{Start: p.primary()}
	switch {
	case path.Start != nil:
		if path.Filters = p.predicates(); path.Filters == nil && !strings.HasPrefix(p.rest(), "/") {
			return path.Start
		}
		p.needNodes(path.Start, "a path or predicate")
	case strings.HasPrefix(p.rest(), "/"):
		path.Absolute = true
		after := strings.TrimLeft(p.rest()[1:], " \t\r\n")
		if after == "" || nameLength(after) == 0 && !strings.Contains("/.*@", after[:1]) {
			p.take("/")
			return path
		}
	default:
		path.Steps = append(path.Steps, p.step())
	}
	for {
		if p.take("//") {
			path.Steps = append(path.Steps, Step{Axis: DescendantOrSelf, Test: AnyNode})
		} else if !p.take("/") {
			return path
		}
		path.Steps = append(path.Steps, p.step())
	}
}

// primary returns nil where a location path begins.
func (p *parser) primary() Expr {
	rest := p.rest()
	switch {
	case rest == "":
		return nil
	case p.take("("):
		e := p.expr()
		p.expect(")")
		return e
	case rest[0] == '$':
		p.fail("YANG defines no variables")
	case rest[0] == '"' || rest[0] == '\'':
		text, _, closed := strings.Cut(rest[1:], rest[:1])
		if !closed {
			p.fail("missing closing %s", rest[:1])
			return nil
		}
		p.advance(len(text) + 2)
		return Literal(text)
	case isDigit(rest[0]) || len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		const digits = "0123456789"
		after := strings.TrimLeft(rest, digits)
		if fraction, ok := strings.CutPrefix(after, "."); ok {
			after = strings.TrimLeft(fraction, digits)
		}
		p.advance(len(rest) - len(after))
		return Numeral(rest[:len(rest)-len(after)])
	}
	name, start := rest[:nameLength(rest)], p.pos
	if _, isTest := nodeTypes[name]; name != "" && !isTest && p.take(name) {
		if p.take("(") {
			return p.call(name)
		}
		p.pos = start
	}
	return nil
}

func (p *parser) name() string {
	name := p.rest()[:nameLength(p.rest())]
	if name == "" {
		p.fail("expected a name")
	}
	p.advance(len(name))
	return name
}

func (p *parser) step() Step {
	var s Step
	switch start := p.pos; {
	case p.take(".."):
		return Step{Axis: Parent, Test: AnyNode}
	case p.take("."):
		return Step{Axis: Self, Test: AnyNode}
	case p.take("@"):
		s.Axis = Nowhere
	case nameLength(p.rest()) > 0:
		var known bool
		if name := p.name(); !p.take("::") {
			p.pos = start
		} else if s.Axis, known = axes[name]; !known {
			p.fail("unknown axis %s", name)
		}
	}
	p.nodeTest(&s)
	s.Predicates = p.predicates()
	return s
}

func (p *parser) nodeTest(s *Step) {
	if n := nameLength(p.rest()); n > 0 && strings.HasPrefix(p.rest()[n:], ":") {
		s.Prefix = p.name()
		p.take(":")
	}
	if p.take("*") {
		s.Test = Wildcard
		return
	}
	s.Name = p.name()
	if test, ok := nodeTypes[s.Name]; ok && s.Prefix == "" && p.take("(") {
		if s.Name == "processing-instruction" && strings.IndexAny(p.rest(), `"'`) == 0 {
			p.primary()
		}
		p.expect(")")
		s.Test, s.Name = test, ""
	}
}

func (p *parser) predicates() []Expr {
	var list []Expr
	for p.take("[") {
		list = append(list, p.expr())
		p.expect("]")
	}
	return list
}
