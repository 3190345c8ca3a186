package decide_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000") }

var model = func() *yang.Model {
	m, err := yang.Load(fstest.MapFS{"m.yang": {Data: []byte(`module m { yang-version 1.1; namespace "urn:m"; prefix m;
  extension sensitive;
  grouping g {
    leaf a { type uint8; }
    leaf-list l { type uint8; ordered-by user; }
    container p { presence p; leaf b { type uint8; } }
    choice c { leaf x { type uint8; } case y { leaf y { type uint8; } container z { leaf b { type uint8; } } } }
  }
  container top { uses g; list e { key k; leaf k { type uint8; } uses g; } list o { key k; ordered-by user; leaf k { type uint8; } leaf a { type uint8; } } }
  list port { key name; leaf name { type leafref { path "../config/name"; } }
    container config { leaf name { type string; } leaf type { type string; mandatory true; } leaf mtu { type uint16; } leaf note { type string; } } }
  container aaa { leaf pin { type string; m:sensitive; } leaf key { type string; } leaf key-id { type string; } leaf password { type boolean; } }
}`)}}, schema.Options{})
	if err != nil {
		panic(err)
	}
	return m
}()

func parse(t rapid.TB, text string) *tree.Node {
	root, faults := codec.DecodeJSON(model.Schema, []byte(text), codec.Options{Loose: true})
	if len(faults) > 0 {
		t.Fatalf("%s: %v", text, faults)
	}
	return root
}

func show(n *tree.Node) string {
	text, _ := codec.EncodeJSON(n)
	return string(text)
}

var configs = rapid.Custom(func(t *rapid.T) *tree.Node {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "pick") }
	join := func(parts ...string) string { return strings.Join(strings.Fields(strings.Join(parts, " ")), ",") }
	group := func() string {
		return join(pick("", `"a":1`, `"a":2`), pick("", `"l":[1,2]`, `"l":[2]`), pick("", `"p":{}`, `"p":{"b":1}`), pick("", `"x":1`, `"y":1`, `"z":{"b":1}`))
	}
	list := func(body func() string) (entries string) {
		for _, k := range rapid.SliceOfDistinct(rapid.IntRange(1, 4), rapid.ID).Draw(t, "keys") {
			entries = join(entries, "{"+join(fmt.Sprint(`"k":`, k), body())+"}")
		}
		return "[" + entries + "]"
	}
	return parse(t, `{"top":{`+join(group(), `"e":`+list(group), `"o":`+list(func() string { return pick("", `"a":1`, `"a":2`) }))+"}}")
})

// Whatever Configs come and go, the device has all that they want meanwhile, and its own leaves at the end.
func TestTheDeviceGetsBackWhatItHad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := configs.Draw(t, "device")
		at, set := decide.Place{Device: original}, merge.Set{}
		step := func(next merge.Set) {
			before := at.Device
			at, set = decide.Rules{}.Handover(set.Tree(), next.Tree(), at), next
			if !tree.Equal(decide.Overlay(at.Device, set.Tree()), at.Device) || len(at.Device.CaseConflicts(nil)) > 0 {
				t.Fatalf("the device has %s, and should have %s", show(at.Device), show(set.Tree()))
			}
			if got := tree.Apply(model.Schema, before, tree.Rewrites(decide.Writes(before, at.Device))); !tree.Equal(got, at.Device) {
				t.Fatalf("the writes lead to %s, not %s", show(got), show(at.Device))
			}
		}
		for range rapid.IntRange(1, 5).Draw(t, "steps") {
			name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
			step(set.With(merge.Intent{Name: name, Priority: rapid.Int64Range(0, 2).Draw(t, "priority"), Tree: configs.Draw(t, "config")}))
		}
		for _, name := range rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "order") {
			step(set.Without(name))
		}
		for _, c := range tree.Diff(original, at.Device) {
			if c.Op != tree.Reorder {
				t.Fatalf("%s differs: the device had %s, and has %s", c.Path, show(original), show(at.Device))
			}
		}
		if at.Found != nil {
			t.Fatalf("%s is still remembered", show(at.Found))
		}
	})
}

func TestHandSetEntriesOfAnOrderedListStayInPlace(t *testing.T) {
	device, wanted := parse(t, `{"top":{"o":[{"k":1},{"k":9},{"k":2}]}}`), parse(t, `{"top":{"o":[{"k":2},{"k":3},{"k":1},{"k":4}]}}`)
	if got := show(decide.Overlay(device, wanted)); got != `{"m:top":{"o":[{"k":2},{"k":9},{"k":3},{"k":1},{"k":4}]}}` {
		t.Error(got)
	}
}

func TestAnEntryThatStaysKeepsWhatItNeeds(t *testing.T) {
	ours := parse(t, `{"port":[{"name":"a","config":{"name":"a","type":"t","mtu":1}}]}`)
	device := decide.Overlay(ours, parse(t, `{"port":[{"name":"a","config":{"note":"by hand"}}]}`))
	after := decide.Rules{}.Handover(ours, nil, decide.Place{Device: device}).Device
	after = decide.Keep(model.Schema, device, after, model.Check(after).Faults())
	if got := show(after); got != `{"m:port":[{"name":"a","config":{"name":"a","type":"t","note":"by hand"}}]}` {
		t.Error(got)
	}
}

func TestWhichLeavesAreSecret(t *testing.T) {
	veil := decide.Veil{Sensitive: decide.SensitiveLeaves(model.Schema)}
	got := show(veil.Redact(nil, parse(t, `{"aaa":{"pin":"1","key":"2","key-id":"3","password":true}}`)))
	if got != `{"m:aaa":{"pin":"<redacted>","key":"<redacted>","key-id":"3","password":true}}` {
		t.Error(got)
	}
}
