package tree_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/tree"
)

func TestDiff(t *testing.T) {
	m := yangtest.Lab(t)
	rules := func(names string) string {
		return `{"acl":{"rule":[{"name":"` + strings.ReplaceAll(names, " ", `"},{"name":"`) + `"}]}}`
	}
	for _, c := range []struct{ from, to, want string }{
		{`{"values":{"money":"1.50","numbers":[1,2]}}`, `{"values":{"numbers":[2,1],"money":1.5}}`, ""},
		{`{"values":{"numbers":[1,18,25]}}`, `{"values":{"numbers":[18,25,34]}}`, "update /lab:values/numbers"},
		{`{"port":[{"name":"a","speed":1,"slot":{"card":1}}]}`, `{"port":[{"name":"a","speed":1}]}`, "delete /lab:port[name=a]/slot"},
		{`{"vlan":[{"id":10},{"id":9}]}`, `{}`, "delete /lab:vlan[id=9], delete /lab:vlan[id=10]"},
		{`{"system":{"offset":1}}`, `{"system":{"poll":1}}`, "delete /lab:system/offset, update /lab:system/poll"},
		{`{"acl":{"first":"a"}}`, `{"acl":{}}`, "delete /lab:acl/first"},
		{rules("z a"), rules("z m b"), "delete /lab:acl/rule[name=a], update /lab:acl/rule[name=m], update /lab:acl/rule[name=b]"},
		{rules("z"), rules("a z"), "update /lab:acl/rule[name=a], reorder /lab:acl/rule"},
	} {
		var got []string
		for _, change := range tree.Diff(yangtest.Tree(t, m, c.from), yangtest.Tree(t, m, c.to)) {
			got = append(got, fmt.Sprint([]string{"delete ", "update ", "reorder "}[change.Op], change.Path))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s to %s gave %v, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestApplyingTheDiffGivesTheNewTree(t *testing.T) {
	m := yangtest.Lab(t)
	yangtest.Check(t, m, func(t *rapid.T, g *yangtest.Generator) {
		from := g.Tree(120)
		original, to := yangtest.JSON(from), from
		for range 8 {
			for range g.IntN(12) {
				to = g.Edit(to)
			}
			changes := tree.Diff(from, to)
			if got := tree.Apply(m.Schema, from, changes); yangtest.JSON(got) != yangtest.JSON(to) || yangtest.JSON(from) != original {
				t.Fatalf("from %s\nwant %s\ngot  %s", original, yangtest.JSON(to), yangtest.JSON(got))
			}
			for i, c := range changes {
				// A Reorder carries its whole list, so Apply cannot show the need of changes inside it.
				covered := slices.ContainsFunc(changes[i+1:], func(later tree.Change) bool { return later.Op == tree.Reorder })
				if !covered && tree.Equal(tree.Apply(m.Schema, from, slices.Delete(slices.Clone(changes), i, i+1)), to) {
					t.Fatalf("the change at %s is not needed", c.Path)
				}
			}
		}
	})
}
