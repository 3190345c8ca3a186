package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/schema"
)

func node(t *testing.T, s *schema.Schema, path string) *schema.Node {
	t.Helper()
	n := s.Root
	for name := range strings.SplitSeq(path, "/") {
		if n, _ = n.Member(name, true); n == nil {
			return nil
		}
	}
	return n
}

func TestRefineAugmentAndDeviate(t *testing.T) {
	s := yangtest.Lab(t).Schema
	for what, holds := range map[string]bool{
		"refined default":       node(t, s, "system/routing/timers/hello").Defaults[0].Text == "2",
		"refined mandatory":     node(t, s, "system/routing/owner").Mandatory,
		"second augment":        node(t, s, "system/routing/timers/grace").Defaults[0].Text == "50",
		"when of a uses":        !node(t, s, "system/routing/timers").Whens[0].OnSelf,
		"augment of an augment": node(t, s, "port/optics/power").Module.Name == "lab-vendor",
		"augmented choice":      node(t, s, "system/gps").Within.Within.Name == "clock",
		"not supported":         node(t, s, "port/spare") == nil,
		"deviate add":           node(t, s, "vlan").MaxElements == 4,
		"deviate replace":       node(t, s, "port/unit/index").Type.Range.String() == "0..3",
		"deviate delete":        node(t, s, "values/i32").Defaults == nil,
		"keys first":            node(t, s, "port/unit").Children[0].Name == "kind",
		"action is not data":    node(t, s, "port/reset") == nil,
		"state is inherited":    !node(t, s, "port/counters/in").Config,
	} {
		if !holds {
			t.Error(what)
		}
	}
}

func TestFeatures(t *testing.T) {
	for want, features := range map[string]map[string][]string{"gre": nil, "raw": {"lab-types": {}}} {
		s, err := schema.Load(yangtest.Files(t, "lab"), schema.Options{Features: features})
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"gre", "raw"} {
			if got := node(t, s, "system/routing/"+name) != nil; got != (name == want) {
				t.Errorf("with %v, %s exists: %t", features, name, got)
			}
		}
	}
}

func file(name, body string) *fstest.MapFile {
	return &fstest.MapFile{Data: fmt.Appendf(nil, "module %s { namespace urn:%[1]s; prefix %[1]s; %s }", name, body)}
}

func TestNamedModules(t *testing.T) {
	files := fstest.MapFS{
		"a.yang": file("a", `import b {prefix b;} import c {prefix c;} import d {prefix d; revision-date 2020-01-01;}
			augment /b:b { leaf x { type d:t; } uses d:g; }`),
		"sub/b.yang":        file("b", "container b;"),
		"misnamed.yang":     file("c", "leaf c { type string; mandatory true; }"),
		"d@2020-01-01.yang": file("d", `import e {prefix e;} revision 2020-01-01; typedef t {type int8;} grouping g { leaf r { type leafref {path /e:e;} } }`),
		"d@2021-01-01.yang": file("d", "revision 2021-01-01; typedef t {type string;}"),
		"e.yang":            file("e", "leaf e { type string; }"),
		"f.yang":            file("f", "leaf f { type string; }"),
	}
	s := yangtest.Load(t, files, "a").Schema
	var tops []string
	for _, n := range s.Root.Children {
		tops = append(tops, n.Name)
	}
	if !slices.Equal(tops, []string{"b", "e"}) || node(t, s, "b/x").Type.Base != schema.Int8 {
		t.Errorf("top-level nodes are %v, and x is a %s", tops, node(t, s, "b/x").Type.Base)
	}
	files["broken.yang"] = file("broken", "{")
	yangtest.Load(t, files, "e")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	files := yangtest.Module("leaf a { type string; default \"x  \n y\"; }")
	files["m.yang"].Data = []byte("\ufeff" + strings.ReplaceAll(string(files["m.yang"].Data), "\n", "\r\n"))
	files["._m.yang"] = &fstest.MapFile{Data: []byte{0, 5, 22, 7}}
	if got := node(t, yangtest.Load(t, files).Schema, "a").Defaults[0].Text; got != "x\ny" {
		t.Errorf("the default is %q", got)
	}
}

func TestBrokenModulesNameFileLineAndCause(t *testing.T) {
	bomb := "grouping g0 { }"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf(" grouping g%d { uses g%d; uses g%[2]d; }", i, i-1)
	}
	for body, want := range map[string]string{
		`leaf a { type string }`:                                                 "expected ';'",
		`leaf a { type string; mandatroy true; }`:                                `"mandatroy" is not a statement that leaf can hold`,
		`leaf a { type string; config yes; }`:                                    "must be true or false",
		`leaf a;`:                                                                "has no type",
		`leaf a { type string; type int8; }`:                                     "more than one type",
		`leaf "a b" { type string; }`:                                            "not a valid name",
		`leaf a { type text; }`:                                                  `no typedef "text"`,
		`leaf a { type x:text; }`:                                                `no import has the prefix "x"`,
		`leaf a { type int8 { range 1..200; } }`:                                 "wider than its type's -128..127",
		`leaf a { type int8 { length 1; } }`:                                     "length cannot restrict",
		`leaf a { type int8; default 300; }`:                                     `the default "300" of /m:a is outside`,
		`leaf a { type string { pattern "["; } }`:                                "missing ]",
		`leaf a { type enumeration { enum b; enum b; } }`:                        "repeats",
		`leaf a { type identityref { base b; } }`:                                `no identity "b"`,
		`leaf a { type leafref { path /b; } }`:                                   "leads nowhere",
		`leaf a { type leafref { path /a; } }`:                                   "leads back to itself",
		`leaf a { type string; must "1 +"; }`:                                    "at character 4",
		`leaf a { type string; when "/x:b"; }`:                                   `prefix "x"`,
		`leaf a { type string; if-feature f; }`:                                  `no feature "f"`,
		`grouping unused { container c { must "re-match(., '(')"; } }`:           "missing )",
		`container a; container a;`:                                              "defined twice",
		`list a { leaf b { type string; } }`:                                     "needs a key",
		`list a { key b; }`:                                                      "no node b",
		`augment /a { container b; }`:                                            "no node a",
		`import other { prefix o; }`:                                             "module other is not in models",
		`import m { prefix o; }`:                                                 "import each other",
		`typedef t { type t; }`:                                                  "refers to itself",
		`identity i { base i; }`:                                                 "refers to itself",
		`grouping g { container c { uses g; } } uses g;`:                         "refers to itself",
		`container a; deviation /a { deviate delete { must 1; } }`:               "to delete",
		`container a { config true; } deviation /a {deviate add {config true;}}`: "already has",
		strings.Repeat("container a {", 1<<16):                                   "nested more than 256",
		bomb + " uses g39;":                                                      "more than 2000000 nodes",
	} {
		_, err := schema.Load(yangtest.Module(body), schema.Options{Label: "models"})
		if err == nil || !strings.HasPrefix(err.Error(), "models/m.yang:2:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", body, err, want)
		}
	}
}

func TestOversizedFile(t *testing.T) {
	_, err := schema.Load(yangtest.Module(strings.Repeat(" ", schema.MaxFileBytes)), schema.Options{})
	if err == nil || err.Error() != "m.yang is larger than 16 MiB" {
		t.Error(err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`feature f; identity i; typedef t { type union { type bits { bit a; } type leafref { path "../k"; } } }
		grouping g { choice c { default a; leaf a { if-feature "not f or f"; type t; } } }
		list l { key k; unique c/a/a; leaf k { type decimal64 { fraction-digits 1; range "min..1"; } } uses g { refine c/a/a { default 1; } } }
		augment /l { when "k > 0"; leaf-list b { type instance-identifier; } } deviation /l/b { deviate add { must "deref(.)"; } }`)
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := schema.Load(yangtest.Module(body), schema.Options{}); err != nil && !strings.HasPrefix(err.Error(), "m.yang") {
			t.Errorf("the error names no file: %v", err)
		} else if err == nil {
			yangtest.Load(t, yangtest.Module(body)).Merge().Without("")
		}
	})
}
