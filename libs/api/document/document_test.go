package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"keelson.dev/keelson/libs/api/document"
)

func compact(t *testing.T, text string) string {
	t.Helper()
	docs, err := document.Read("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var out []string
	for _, d := range docs {
		v := jsontext.Value(d.JSON).Clone()
		if err := v.Compact(); err != nil {
			t.Fatalf("%s: %v", d.JSON, err)
		}
		out = append(out, string(v))
	}
	return strings.Join(out, " ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: 1\r\n---\r\nb: x\r\n")
	for name, text := range map[string]string{
		"plain":           "a: 1\n---\nb: x\n",
		"bom and crlf":    "\ufeffa: 1\r\n---\r\nb: x\r\n",
		"utf-16":          utf16,
		"empty documents": "---\n# nothing\n---\na: 1\n---\n---\n{}\n---\nb: x\n---\n",
		"json lines":      "{\"a\":1}\n{\"b\":\"x\"}",
		"json with tabs":  "[\n\t{\"a\":1},\n\t{\"b\":\"x\"}\n]",
		"list":            "items:\n- a: 1\n- b: x\nkind: List\n",
		"flow":            "{a: 1}\n---\n{b: x}",
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := compact(t, text), `{"a":1} {"b":"x"}`; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"a: no":                                 `{"a":"no"}`,
		"a: 010":                                `{"a":"010"}`,
		"a: 0x10":                               `{"a":16}`,
		"a: .5":                                 `{"a":0.5}`,
		"a: .inf":                               `{"a":".inf"}`,
		"a: 18446744073709551615":               `{"a":18446744073709551615}`,
		"a: 1.10":                               `{"a":1.10}`,
		"a: 2027-01-02":                         `{"a":"2027-01-02"}`,
		"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}": `{"a":{"p":1,"q":2},"b":{"q":3,"p":1}}`,
	} {
		if got := compact(t, text); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":   `f:3: the key "a" is already set on line 1`,
		`{"a":1,"a":2}`:      `the key "a" is already set`,
		"a: [":               "f: line 1",
		"a:\n\tb: 1":         "line 2 is indented with a tab",
		"a:\u00a01\nb: 2":    "line 1 has a no-break space",
		"```yaml\na: 1\n```": "Markdown fence",
		"just words":         "must be an object",
		"a: {{ .Values.x }}": "template",
		"a: &a [*a]":         "nest more than",
		"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300): "nest more than",
		bomb: "aliases make the file",
	} {
		if _, err := document.Read("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %v, want %q", text, err, want)
		}
	}
}

func TestLineOf(t *testing.T) {
	docs, err := document.Read("f", strings.NewReader("a: 1\n---\n# note\nspec:\n  ips:\n  - x\n  - y\n  ttl: 3\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"spec.ips.1": 7, "spec.ttl": 8, "spec.absent": 4} {
		if got := docs[1].LineOf(strings.Split(path, ".")); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a: &x {p: 1}\nb: {<<: *x}\n---\n[{}]")
	f.Add(`{"kind":"List","items":[{"a":1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		docs, _ := document.Read("f", strings.NewReader(text))
		for _, d := range docs {
			if v := jsontext.Value(d.JSON); !v.IsValid() || v.Kind() != '{' {
				t.Fatalf("%q gave %q", text, d.JSON)
			}
		}
	})
}
