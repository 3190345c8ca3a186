package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A number holds any int64 or uint64 exactly; a decimal64 is held scaled to an integer.
// Zero is never negative.
type number struct {
	negative  bool
	magnitude uint64
}

func (a number) compare(b number) int {
	switch {
	case a.negative && b.negative:
		return cmp.Compare(b.magnitude, a.magnitude)
	case a.negative:
		return -1
	case b.negative:
		return 1
	}
	return cmp.Compare(a.magnitude, b.magnitude)
}

var errOverflow = errors.New("does not fit in 64 bits")

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func cutSign(text string) (rest string, negative bool) {
	if rest, negative = strings.CutPrefix(text, "-"); !negative {
		rest = strings.TrimPrefix(text, "+")
	}
	return rest, negative
}

func parseNumber(text string, fractionDigits int) (number, error) {
	digits, negative := cutSign(text)
	if fractionDigits > 0 {
		whole, fraction, pointed := strings.Cut(digits, ".")
		if !allDigits(whole) || pointed && !allDigits(fraction) {
			return number{}, errors.New("is not a decimal number")
		}
		if fraction = strings.TrimRight(fraction, "0"); len(fraction) > fractionDigits {
			return number{}, fmt.Errorf("has more than %d fraction digits", fractionDigits)
		}
		digits = whole + fraction + strings.Repeat("0", fractionDigits-len(fraction))
	}
	if !allDigits(digits) {
		return number{}, errors.New("is not an integer")
	}
	magnitude, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return number{}, errOverflow
	}
	return number{negative && magnitude != 0, magnitude}, nil
}

func (a number) format(fractionDigits int) string {
	text := strconv.FormatUint(a.magnitude, 10)
	if fractionDigits > 0 {
		text = strings.Repeat("0", max(fractionDigits+1-len(text), 0)) + text
		point := len(text) - fractionDigits
		text = text[:point] + "." + cmp.Or(strings.TrimRight(text[point:], "0"), "0")
	}
	if a.negative {
		return "-" + text
	}
	return text
}

// withoutExponent writes a JSON number such as 1.5e3 in plain digits.
func withoutExponent(text string) string {
	i := strings.IndexAny(text, "eE")
	if i < 0 {
		return text
	}
	const widest = 64
	exponent, err := strconv.Atoi(text[i+1:])
	if err != nil || exponent > widest || exponent < -widest {
		return text
	}
	mantissa, negative := cutSign(text[:i])
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padding := strings.Repeat("0", widest+1)
	digits, point := padding+whole+fraction+padding, len(padding)+len(whole)+exponent
	plain := strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
	if negative {
		return "-" + plain
	}
	return plain
}

// fromModuleNotation rewrites the hexadecimal and octal integers that only a default statement
// may hold (RFC 7950 section 9.2.1).
func fromModuleNotation(text string) string {
	digits, _ := cutSign(text)
	if v, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return text[:len(text)-len(digits)] + strconv.FormatUint(v, 10)
	}
	return text
}

// Range is a range or length restriction.
type Range struct {
	parts          [][2]number
	fractionDigits int
	message        string
}

func fullRange(base Base, fractionDigits int) Range {
	lo, hi := number{}, number{magnitude: math.MaxUint64}
	switch {
	case base == Decimal64:
		base = Int64
		fallthrough
	case base <= Int64:
		lo = number{true, 1 << (8<<base - 1)}
		hi.magnitude = lo.magnitude - 1
	case base <= Uint64:
		hi.magnitude >>= 64 - 8<<(base-Uint8)
	}
	return Range{parts: [][2]number{{lo, hi}}, fractionDigits: fractionDigits}
}

func (r Range) covers(lo, hi number) bool {
	for _, p := range r.parts {
		if p[0].compare(lo) <= 0 && hi.compare(p[1]) <= 0 {
			return true
		}
	}
	return false
}

func (r Range) narrowed(s *statement, fractionDigits int) Range {
	bound := func(text string) number {
		switch text = strings.TrimSpace(text); text {
		case "min":
			return r.parts[0][0]
		case "max":
			return r.parts[len(r.parts)-1][1]
		}
		n, err := parseNumber(text, fractionDigits)
		if err != nil {
			s.refuse("%s %q: %q %w", s.keyword, s.arg, text, err)
		}
		return n
	}
	out := Range{fractionDigits: fractionDigits, message: s.subs.arg("error-message")}
	for part := range strings.SplitSeq(s.arg, "|") {
		from, to, isSpan := strings.Cut(part, "..")
		if !isSpan {
			to = from
		}
		lo, hi := bound(from), bound(to)
		if lo.compare(hi) > 0 || len(out.parts) > 0 && lo.compare(out.parts[len(out.parts)-1][1]) <= 0 {
			s.refuse("%s %q is not in ascending order", s.keyword, s.arg)
		}
		if !r.covers(lo, hi) {
			s.refuse("%s %q is wider than its type's %s", s.keyword, s.arg, r)
		}
		out.parts = append(out.parts, [2]number{lo, hi})
	}
	return out
}

// String returns the range as YANG writes it, with min and max as numbers.
func (r Range) String() string {
	var parts []string
	for _, p := range r.parts {
		text := p[0].format(r.fractionDigits)
		if p[0] != p[1] {
			text += ".." + p[1].format(r.fractionDigits)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " | ")
}
