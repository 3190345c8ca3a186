package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/tree"
)

func losses(s merge.Set) string {
	var lines []string
	for _, in := range s.Intents() {
		for _, o := range s.Overruled(in) {
			lines = append(lines, fmt.Sprintf("%s loses %s to %s, tie %t", in.Name, o.Path, o.Winner.Name, o.Tie))
		}
	}
	return strings.Join(lines, "; ")
}

func rules(names string) string {
	return `{"lab:acl":{"rule":[{"name":"` + strings.ReplaceAll(names, " ", `"},{"name":"`) + `"}]}}`
}

func TestStrongOverWeak(t *testing.T) {
	m := yangtest.Lab(t)
	for _, c := range []struct{ strong, weak, want, lost string }{
		{
			`{"port":[{"name":"a","speed":1}]}`, `{"port":[{"name":"b"},{"name":"a","speed":10,"mode":"bridged"}]}`,
			`{"lab:port":[{"name":"a","speed":1,"mode":"bridged"},{"name":"b"}]}`, "/lab:port[name=a]/speed",
		},
		{`{"values":{"numbers":[3]}}`, `{"values":{"numbers":[1,2]}}`, `{"lab:values":{"numbers":[3]}}`, "/lab:values/numbers"},
		{`{"values":{"money":"1.50"}}`, `{"values":{"money":1.5}}`, `{"lab:values":{"money":"1.5"}}`, ""},
		{`{"system":{"offset":1}}`, `{"system":{"key":"k","drift":1}}`, `{"lab:system":{"offset":1,"drift":1}}`, "/lab:system/key"},
		{`{"system":{"poll":1}}`, `{"system":{"key":"k"}}`, `{"lab:system":{"poll":1,"key":"k"}}`, ""},
		{`{"system":{"key":"k"}}`, `{"system":{"poll":1,"certificate":{"file":"f"}}}`, `{"lab:system":{"poll":1,"key":"k"}}`, "/lab:system/certificate/file"},
		{rules("a"), rules("z a m"), rules("z a m"), ""},
		{rules("c b"), rules("z a"), rules("c b z a"), ""},
		{rules("m z"), rules("z m a"), rules("m z a"), "/lab:acl/rule"},
	} {
		weak := merge.Intent{Name: "a", Priority: 10, Tree: yangtest.Tree(t, m, c.weak)}
		set := merge.New(weak, merge.Intent{Name: "b", Priority: 5, Tree: yangtest.Tree(t, m, c.strong)})
		if c.lost != "" {
			c.lost = "a loses " + c.lost + " to b, tie false"
		}
		if got := yangtest.JSON(set.Tree()); got != c.want || losses(set) != c.lost {
			t.Errorf("%s over %s gave %s (%s), want %s (%s)", c.strong, c.weak, got, losses(set), c.want, c.lost)
		}
		if !tree.Equal(set.Without("b").Tree(), weak.Tree) {
			t.Errorf("%s did not come back", c.weak)
		}
	}
}

func TestTiesGoToTheOlderThenByName(t *testing.T) {
	m := yangtest.Lab(t)
	intent := func(name string, created int64) merge.Intent {
		return merge.Intent{Name: name, Created: time.Unix(created, 0), Tree: yangtest.Tree(t, m, `{"values":{"text":"`+name+`"}}`)}
	}
	got := losses(merge.New(intent("a", 2), intent("c", 1), intent("b", 1)))
	if want := "c loses /lab:values/text to b, tie true; a loses /lab:values/text to b, tie true"; got != want {
		t.Error(got)
	}
}

func TestOrderOfArrivalDoesNotMatter(t *testing.T) {
	yangtest.Check(t, yangtest.Lab(t), func(t *rapid.T, g *yangtest.Generator) {
		var set merge.Set
		for range 40 {
			if in := g.Intent(set.Intents()); g.IntN(8) == 0 {
				set = set.Without(in.Name)
			} else {
				set = set.With(in)
			}
			intents := slices.Clone(set.Intents())
			g.Shuffle(len(intents), func(i, j int) { intents[i], intents[j] = intents[j], intents[i] })
			var replayed merge.Set
			for _, in := range intents {
				replayed = replayed.With(in)
			}
			for _, other := range []merge.Set{replayed, merge.New(intents...)} {
				if got, want := yangtest.JSON(set.Tree())+losses(set), yangtest.JSON(other.Tree())+losses(other); got != want {
					t.Fatalf("one order gave\n%s\nand another\n%s", got, want)
				}
			}
		}
	})
}

func TestEveryWantedLeafIsMergedOrOverruled(t *testing.T) {
	yangtest.Check(t, yangtest.Lab(t), func(t *rapid.T, g *yangtest.Generator) {
		var set merge.Set
		for range 12 {
			set = set.With(g.Intent(set.Intents()))
		}
		for leaf := range set.Blame() {
			if strongest := set.Setters(leaf.Path)[0]; strongest.Name != leaf.Owner.Name || !tree.Equal(strongest.Tree.Find(leaf.Path), leaf.Node) {
				t.Fatalf("%s is blamed on %s, but %s is the strongest to set it", leaf.Path, leaf.Owner.Name, strongest.Name)
			}
		}
		for _, in := range set.Intents() {
			for path, wanted := range in.Tree.Leaves(nil) {
				merged := set.Tree().Find(path)
				lost := slices.ContainsFunc(set.Overruled(in), func(o merge.Overruled) bool { return o.Path.String() == path.String() })
				if inForce := merged != nil && (!wanted.Atomic() || tree.Equal(wanted, merged)); inForce == lost {
					t.Fatalf("%s of %s: in force %t, overruled %t", path, in.Name, inForce, lost)
				}
			}
		}
	})
}
