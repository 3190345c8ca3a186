package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

type span struct{ lo, hi rune }

// A runeSet spells a class out, because Go's syntax has no class subtraction.
type runeSet []span

func (s runeSet) complement() runeSet {
	var out runeSet
	next := rune(0)
	for _, r := range slices.SortedFunc(slices.Values(s), func(a, b span) int { return cmp.Compare(a.lo, b.lo) }) {
		if r.lo > next {
			out = append(out, span{next, r.lo - 1})
		}
		next = max(next, r.hi+1)
	}
	if next <= unicode.MaxRune {
		out = append(out, span{next, unicode.MaxRune})
	}
	return out
}

func (s runeSet) source() string {
	if len(s) == 0 {
		return `[^\x00-\x{10ffff}]`
	}
	b := []byte{'['}
	for _, r := range s {
		b = fmt.Appendf(b, `\x{%x}-\x{%x}`, r.lo, r.hi)
	}
	return string(append(b, ']'))
}

func (s runeSet) single() bool { return len(s) == 1 && s[0].lo == s[0].hi }

func fromTables(tables ...*unicode.RangeTable) runeSet {
	var s runeSet
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			s = append(s, span{lo, hi})
			return
		}
		for r := lo; r <= hi; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, t := range tables {
		for _, r := range t.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range t.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return s
}

// class reads what follows an opening bracket.
func (p *parser) class() runeSet {
	p.descend()
	defer func() { p.depth-- }()
	negated := p.take("^")
	var set, removed runeSet
	for first := true; first || !p.take("]"); first = false {
		if p.rest == "" || !p.withinSize(len(set), 0) {
			p.fail("missing ]")
			return nil
		}
		if !first && p.take("-[") {
			removed = p.class()
			if !p.take("]") {
				p.fail("a subtraction must end its class")
			}
			break
		}
		set = append(set, p.classRange()...)
	}
	if !negated {
		set = set.complement()
	}
	return append(set, removed...).complement()
}

func (p *parser) classRange() runeSet {
	from := p.classMember()
	if !from.single() || strings.HasPrefix(p.rest, "-]") || strings.HasPrefix(p.rest, "-[") || !p.take("-") {
		return from
	}
	to := p.classMember()
	if !to.single() || to[0].lo < from[0].lo {
		p.fail("the range that starts at %q has no valid end", from[0].lo)
		return nil
	}
	return runeSet{{from[0].lo, to[0].lo}}
}

func (p *parser) classMember() runeSet {
	r := p.next()
	if r == '\\' {
		return p.escape()
	}
	return runeSet{{r, r}}
}

// escape reads what follows a backslash.
func (p *parser) escape() runeSet {
	if p.rest == "" {
		p.fail("ends in a backslash")
		return nil
	}
	r := p.next()
	if i := strings.IndexRune("nrt", r); i >= 0 {
		r = rune("\n\r\t"[i])
	}
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return runeSet{{r, r}}
	}
	var set runeSet
	switch unicode.ToLower(r) {
	case 's':
		set = runeSet{{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}
	case 'd':
		set = fromTables(unicode.Nd)
	case 'w':
		set = fromTables(unicode.L, unicode.M, unicode.N, unicode.S)
	case 'i':
		set = append(fromTables(unicode.L), span{'_', '_'}, span{':', ':'})
	case 'c':
		set = append(fromTables(unicode.L, unicode.M, unicode.Nd), span{'_', '_'}, span{':', ':'}, span{'-', '.'}, span{0xb7, 0xb7})
	case 'p':
		set = p.property()
	default:
		p.fail(`\%c is not an XML Schema escape`, r)
	}
	if unicode.IsUpper(r) {
		return set.complement()
	}
	return set
}

var blocks = map[string]span{
	"IsBasicLatin": {0, 0x7f}, "IsLatin-1Supplement": {0x80, 0xff}, "IsLatinExtended-A": {0x100, 0x17f},
	"IsLatinExtended-B": {0x180, 0x24f}, "IsGreek": {0x370, 0x3ff}, "IsCyrillic": {0x400, 0x4ff},
	"IsHebrew": {0x590, 0x5ff}, "IsArabic": {0x600, 0x6ff}, "IsGeneralPunctuation": {0x2000, 0x206f},
	"IsHiragana": {0x3040, 0x309f}, "IsKatakana": {0x30a0, 0x30ff}, "IsCJKUnifiedIdeographs": {0x4e00, 0x9fff},
}

func (p *parser) property() runeSet {
	opened := p.take("{")
	name, rest, closed := strings.Cut(p.rest, "}")
	if !opened || !closed {
		p.fail(`\p needs a name in braces`)
		return nil
	}
	p.rest = rest
	if block, ok := blocks[name]; ok {
		return runeSet{block}
	}
	if table, ok := unicode.Categories[name]; ok {
		return fromTables(table)
	}
	p.fail("unsupported Unicode category or block %q", name)
	return nil
}
