package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/validate"
)

func agree(t rapid.TB, incremental, full *validate.Result) {
	t.Helper()
	if got, want := yangtest.Describe(incremental.Faults), yangtest.Describe(full.Faults); got != want {
		t.Fatalf("incremental validation found\n%s\nbut a full one\n%s", got, want)
	}
}

func TestIncrementalEqualsFromScratch(t *testing.T) {
	t.Run("lab", func(t *testing.T) { walk(t, yangtest.Lab(t)) })
	// Lab has a rule that could read anything, which turns off a shortcut for instance-identifiers.
	t.Run("references", func(t *testing.T) {
		walk(t, yangtest.Load(t, yangtest.Module(`
			leaf inst { type instance-identifier; }
			leaf on { type boolean; } leaf lit { when "../on = 'true'"; type boolean; default true; }
			container c { leaf-list d { type boolean; default true; } }
			choice h { default a; leaf a { type boolean; default true; } leaf b { type boolean; } }
			list l { key k; leaf k { type boolean; } leaf v { type boolean; default true; } leaf w { type empty; } }
			leaf ref { type leafref { path /l/v; } must "deref(.)/../w"; }`)))
	})
}

func walk(t *testing.T, m *yang.Model) {
	v := validate.New(m.Schema)
	yangtest.Check(t, m, func(t *rapid.T, g *yangtest.Generator) {
		root := g.Tree(10)
		result := v.Validate(root)
		for range 150 {
			if root = g.Edit(root); g.IntN(10) == 0 {
				root = g.Mend(root)
			}
			result = result.Revalidate(root)
			agree(t, result, v.Validate(root))
		}
	})
}

func TestWorkDoesNotGrowWithTheTree(t *testing.T) {
	m := yangtest.Load(t, yangtest.Module(`
		list port { key name; leaf name { type uint16; } leaf mtu { type uint16; } leaf note { type string; }
			list unit { key id; leaf id { type uint8; } leaf mtu { type uint16; must ". <= ../../mtu"; } } }
		list member { key port; leaf port { type leafref { path /port/name; } } leaf any { type instance-identifier; } }`))
	v := validate.New(m.Schema)
	config := func(first, extra string) string {
		var ports, members []string
		for i := range 500 {
			ports = append(ports, fmt.Sprintf(`{"name":%d,%s,"unit":[{"id":1,"mtu":5},{"id":2,"mtu":6}]}`, i, first))
			members, first = append(members, fmt.Sprintf(`{"port":%d}`, i)), `"mtu":9`
		}
		return `{"port":[` + strings.Join(ports, ",") + extra + `],"member":[` + strings.Join(members, ",") + "]}"
	}
	base := v.Validate(yangtest.Tree(t, m, config(`"mtu":9`, "")))
	for _, c := range []struct {
		first, extra   string
		checks, faults int
	}{
		{`"mtu":9,"note":"x"`, "", 0, 0},
		{`"mtu":5`, "", 2, 1},
		{`"mtu":9`, `,{"name":999,"unit":[{"id":1}]}`, 1, 0},
	} {
		if r := base.Revalidate(yangtest.Tree(t, m, config(c.first, c.extra))); r.Checks != c.checks || len(r.Faults) != c.faults {
			t.Errorf("%s%s took %d checks and found %d faults, want %d and %d", c.first, c.extra, r.Checks, len(r.Faults), c.checks, c.faults)
		}
	}
}
