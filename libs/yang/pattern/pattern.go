// Package pattern compiles XML Schema regular expressions, the dialect of YANG's pattern
// statement and re-match function, into Go's linear-time matcher.
package pattern

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// MaxDepth bounds the nesting of groups and of class subtractions.
	MaxDepth = 100
	// MaxSize bounds the number of characters and classes in a pattern once its counted
	// repetitions are written out.
	MaxSize = 100_000

	// Go refuses counted repetitions whose nested product exceeds this.
	goRepeatLimit = 1000
	maxSource     = 4 << 20
)

// Compile returns a matcher for whole strings. As XML Schema has it, ^ and $ are ordinary characters.
func Compile(text string) (*regexp.Regexp, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("pattern %q is not UTF-8", text)
	}
	p := &parser{rest: text}
	f := p.alternatives()
	if p.rest != "" {
		p.fail("unmatched )")
	}
	if p.problem != "" {
		return nil, fmt.Errorf("pattern %q: %s", text, p.problem)
	}
	re, err := regexp.Compile(`\A(?:` + f.source + `)\z`)
	if err != nil {
		return nil, fmt.Errorf("pattern %q is too large to compile", text)
	}
	return re, nil
}

// A fragment is translated source, its written-out size, and its largest nested repeat count.
type fragment struct {
	source       string
	size, repeat int
}

type parser struct {
	rest    string
	depth   int
	problem string
}

// fail keeps the first problem and drops the input, which ends every loop.
func (p *parser) fail(format string, args ...any) {
	if p.problem == "" {
		p.problem = fmt.Sprintf(format, args...)
	}
	p.rest = ""
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() rune {
	r, n := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[n:]
	return r
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.fail("nested more than %d deep", MaxDepth)
	}
}

func (p *parser) withinSize(size, source int) bool {
	if size > MaxSize || source > maxSource {
		p.fail("larger than %d characters once its repetitions are written out", MaxSize)
	}
	return p.problem == ""
}

func (p *parser) alternatives() fragment {
	var b strings.Builder
	all := fragment{size: 1, repeat: 1}
	for p.rest != "" && p.rest[0] != ')' && p.withinSize(all.size, b.Len()) {
		if p.take("|") {
			b.WriteByte('|')
			continue
		}
		f := p.quantified(p.atom())
		b.WriteString(f.source)
		all.size += f.size
		all.repeat = max(all.repeat, f.repeat)
	}
	all.source = b.String()
	return all
}

func (p *parser) atom() fragment {
	var set runeSet
	switch r := p.next(); r {
	case '(':
		p.take("?:")
		p.descend()
		f := p.alternatives()
		p.depth--
		if !p.take(")") {
			p.fail("missing )")
		}
		f.source = "(?:" + f.source + ")"
		return f
	case '*', '+', '?':
		p.fail("nothing for %c to repeat", r)
	case '[':
		set = p.class()
	case '.':
		set = runeSet{{'\n', '\n'}, {'\r', '\r'}}.complement()
	case '\\':
		set = p.escape()
	default:
		set = runeSet{{r, r}}
	}
	return fragment{source: set.source(), size: 1, repeat: 1}
}

var counted = regexp.MustCompile(`\A\{(\d+)(,(\d*))?\}`)

func (p *parser) quantified(f fragment) fragment {
	if p.rest != "" && strings.IndexByte("*+?", p.rest[0]) >= 0 {
		f.source += string(p.next())
	} else if m := counted.FindStringSubmatch(p.rest); m != nil {
		p.take(m[0])
		least, most := count(m[1]), count(m[1])
		if m[3] != "" {
			most = count(m[3])
		}
		unbounded := m[2] == ","
		f = p.repeated(f, least, most, unbounded)
	} else {
		return f
	}
	// Published models use lazy quantifiers, which change nothing in a match of the whole string.
	p.take("?")
	return f
}

func count(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil || n > MaxSize {
		return MaxSize + 1
	}
	return n
}

// repeated writes f{least,most} as a run of repetitions that each stay within Go's limit.
func (p *parser) repeated(f fragment, least, most int, unbounded bool) fragment {
	if least > most {
		p.fail("repetition {%d,%d} is backwards", least, most)
	}
	step := max(goRepeatLimit/f.repeat, 1)
	if !p.withinSize(f.size*most, len(f.source)*(most/step)) {
		return f
	}
	var b strings.Builder
	for done := 0; done < most; done += step {
		n := min(step, most-done)
		fmt.Fprintf(&b, "%s{%d,%d}", f.source, min(n, max(least-done, 0)), n)
	}
	if unbounded {
		b.WriteString(f.source + "*")
	}
	return fragment{source: b.String(), size: f.size * (most + 1), repeat: f.repeat * max(min(step, most), 1)}
}
