package yangtest

import (
	"regexp/syntax"
	"strings"

	"keelson.dev/keelson/libs/yang/pattern"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/xpath"
)

var (
	numbers = strings.Fields("0 1 2 3 5 10 100 -1 1500 65535 0.5 2.25 9007199254740992 9007199254740993 18446744073709551614")
	words   = append(strings.Fields("a b c default ethernet-1/1 ethernet-1/1.1 lag1 irb0 lo0 system0 10.0.0.1 10.0.0.0/24 "+
		"2001:db8::1 2001:db8::/64 00:11:22:33:44:55 1:1 2024-01-02T03:04:05Z é<&>\"' a]/[b=\\"), "", " a b ", "a\r\nb")
)

// candidate returns a text that is likely, but not sure, to suit a type.
func (g *Generator) candidate(leaf *schema.Node, t *schema.Type) string {
	if hints := g.hints(leaf); len(hints) > 0 && g.oneIn(4) {
		return pick(g, hints)
	}
	switch t = pick(g, t.Alternatives()); t.Base {
	case schema.Leafref:
		return g.candidate(t.Target, t.Target.Type)
	case schema.Boolean:
		return pick(g, []string{"true", "false"})
	case schema.Empty:
		return ""
	case schema.Binary:
		return pick(g, []string{"AA==", "AQID", "AQIDBAUGBwg="})
	case schema.Enumeration:
		return pick(g, t.Labels).Name
	case schema.Bits:
		return pick(g, t.Labels).Name + " " + pick(g, []string{"", pick(g, t.Labels).Name})
	case schema.Identityref:
		if ids := t.Identities(); len(ids) > 0 {
			return pick(g, ids).Qualified
		}
		return ""
	case schema.InstanceIdentifier:
		target := pick(g, g.targets)
		path, ok := g.Place(nil, target)
		if ok && target.Kind == schema.LeafList && target != leaf {
			item, _ := g.Value(target)
			path[len(path)-1].Keys = []schema.Value{item}
		}
		return path.InstanceIdentifier(nil)
	case schema.String:
		if len(t.Patterns) > 0 && g.oneIn(3) {
			return g.matching(pick(g, t.Patterns).Text)
		}
		return pick(g, words[:1+g.IntN(len(words))])
	}
	if g.oneIn(3) {
		return pick(g, Bounds(t))
	}
	return pick(g, numbers[:1+g.IntN(len(numbers))])
}

// Bounds returns the ends of the parts of a type's range.
func Bounds(t *schema.Type) []string {
	return strings.Fields(strings.NewReplacer("..", " ", "|", " ").Replace(t.Range.String()))
}

// hints returns the constants in the rules on and around a leaf: the values at which they flip.
func (g *Generator) hints(leaf *schema.Node) []string {
	hints, known := g.constants[leaf.Parent]
	if known {
		return hints
	}
	collect := func(e xpath.Expr) {
		switch e := e.(type) {
		case xpath.Literal:
			hints = append(hints, string(e)[strings.Index(string(e), ":")+1:])
		case xpath.Numeral:
			hints = append(hints, string(e))
		}
	}
	for _, n := range leaf.Parent.Children {
		for _, must := range n.Musts {
			xpath.Walk(must.Syntax, collect)
		}
		for _, when := range n.Whens {
			xpath.Walk(when.Syntax, collect)
		}
	}
	g.constants[leaf.Parent] = hints
	return hints
}

// matching returns a short text that matches a pattern which the schema has already compiled.
func (g *Generator) matching(text string) string {
	if g.patterns[text] == nil {
		re, _ := pattern.Compile(text)
		g.patterns[text], _ = syntax.Parse(re.String(), syntax.Perl)
	}
	var b strings.Builder
	g.spell(&b, g.patterns[text])
	return b.String()
}

func (g *Generator) spell(b *strings.Builder, re *syntax.Regexp) {
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		b.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		i := 2 * g.IntN(len(re.Rune)/2)
		if re.Rune[i] > '~' {
			i = 0
		}
		lo := max(re.Rune[i], ' ')
		b.WriteRune(lo + g.Int32N(max(min(re.Rune[i+1], '~')-lo, 0)+1))
	case syntax.OpAlternate:
		g.spell(b, pick(g, re.Sub))
		return
	case syntax.OpStar, syntax.OpQuest:
		times = g.IntN(2)
	case syntax.OpPlus:
		times = 1 + g.IntN(2)
	case syntax.OpRepeat:
		times = min(re.Min+g.IntN(3), re.Max)
	}
	for range times {
		for _, sub := range re.Sub {
			g.spell(b, sub)
		}
	}
}

// Value returns a value of a leaf's type, unless a number of tries finds none.
func (g *Generator) Value(leaf *schema.Node) (schema.Value, bool) {
	for range 30 {
		if v, err := leaf.Parse(schema.Literal{Text: g.candidate(leaf, leaf.Type), Loose: true}); err == nil {
			return v, true
		}
	}
	return schema.Value{}, false
}
