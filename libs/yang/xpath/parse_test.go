package xpath_test

import (
	"reflect"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/yang/xpath"
)

func TestSpellingsOfOneExpression(t *testing.T) {
	for short, long := range map[string]string{
		"a or b and c = 1 + 2 * 3": "a or (b and (c = (1 + (2 * 3))))",
		"1 - 2 - 3":                "(1 - 2) - 3",
		"../p:a//b":                "parent::node()/child::p:a/descendant-or-self::node()/child::b",
		"div div div":              "child::div div child::div",
		"* * *":                    "child::* * child::*",
		"a-b":                      "child::a-b",
		"or or order":              "(or) or (order)",
		"-a | b":                   "-(a | b)",
		"string()":                 "string ( . )",
		"text":                     "child :: text",
	} {
		a, errA := xpath.Parse(short)
		b, errB := xpath.Parse(long)
		if errA != nil || errB != nil || !reflect.DeepEqual(a, b) {
			t.Errorf("%s and %s differ: %v, %v", short, long, errA, errB)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"": "expected a name", "a b": "at character 3: unexpected", "a[1": "expected ]", "'a": "missing closing '",
		"f()": "unknown function f()", "not()": "cannot take 0", "count(1)": "needs a node-set", "1 | a": "needs a node-set",
		"'a'/b": "needs a node-set", "$x": "no variables", "up::a": "unknown axis",
		strings.Repeat("(", 200): "nested more than", strings.Repeat("a", 1<<20): "longer than",
	} {
		if _, err := xpath.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`not(/a:b[c = current()/../d][2]//text()) or -1.5 div count(e | ancestor::*) >= "x"`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := xpath.Parse(text)
		if err != nil {
			return
		}
		if padded, err := xpath.Parse("\n" + text + " "); len(text) < 1000 && (err != nil || !reflect.DeepEqual(e, padded)) {
			t.Errorf("white space around %q changes it: %v", text, err)
		}
	})
}
