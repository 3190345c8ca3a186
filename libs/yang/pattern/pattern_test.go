package pattern_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/yang/pattern"
)

func TestMatching(t *testing.T) {
	for _, c := range []struct{ pattern, match, miss string }{
		{`a|bc`, "bc", "abc"},
		{`^a$`, "^a$", "a"},
		{`.`, "é", "\r"},
		{`a`, "a", "a\n"},
		{`[a-z-[aeiou]]+`, "xyz", "xaz"},
		{`[^a-c-[x]]`, "y", "x"},
		{`[a-]`, "-", "b"},
		{`[+-\-]`, ",", "."},
		{`\d\s\S`, "٣ x", "3\fx"},
		{`\w`, "+", "_"},
		{`\i\c*`, "a-1.", "1a"},
		{`\p{Lu}\P{L}`, "É1", "é1"},
		{`\p{IsBasicLatin}+`, "az", "é"},
		{`(ab){2,}`, "ababab", "ab"},
		{`a{0}b{2}`, "bb", "abb"},
		{`a{b}`, "a{b}", "a"},
		{`a{1200,2100}`, strings.Repeat("a", 2100), strings.Repeat("a", 2101)},
		{`a{1200,2100}`, strings.Repeat("a", 1200), strings.Repeat("a", 1199)},
		{`([a-z]{1,63}\.){1,127}`, strings.Repeat("ab.", 127), strings.Repeat("ab.", 128)},
	} {
		re, err := pattern.Compile(c.pattern)
		if err != nil {
			t.Error(err)
		} else if !re.MatchString(c.match) || re.MatchString(c.miss) {
			t.Errorf("%s must match %.20q and not %.20q", c.pattern, c.match, c.miss)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`(a`: "missing )", `a)`: "unmatched )", `[a`: "missing ]", `*`: "nothing for * to repeat", `a**`: "to repeat",
		`a\`: "backslash", `\b`: "not an XML Schema escape", `[z-a]`: "no valid end", `a{3,2}`: "backwards",
		`\p{Klingon}`: "Klingon", `((a{999}){999}){999}`: "larger than", strings.Repeat("(", 1<<20): "nested more than",
	} {
		if _, err := pattern.Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gave %.200s, want %q", text, fmt.Sprint(err), want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`([a-z-[b]]{1,3}|\p{L}\d)+\.$`, "ac.$")
	f.Fuzz(func(t *testing.T, text, subject string) {
		re, err := pattern.Compile(text)
		if err != nil {
			return
		}
		grouped, err := pattern.Compile("(()" + text + ")")
		if err == nil && grouped.MatchString(subject) != re.MatchString(subject) && !strings.HasPrefix(text, "{") {
			t.Errorf("grouping %q changes whether it matches %q", text, subject)
		}
	})
}
