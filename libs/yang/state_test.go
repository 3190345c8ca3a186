package yang_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/merge"
)

func TestProbeVerdicts(t *testing.T) {
	m, probes := yangtest.Load(t, yangtest.Files(t, "probe")), yangtest.Probes(t)
	for _, p := range probes {
		if faults := m.ValidateJSON([]byte(p.JSON)); (len(faults) == 0) != p.Valid {
			t.Errorf("%s: valid is %t, but the faults are %v", p.Name, p.Valid, faults.Err())
		}
	}
	if len(probes) != 24 {
		t.Errorf("read %d cases", len(probes))
	}
}

func TestFaultsNamePathValueRuleAndOwner(t *testing.T) {
	m := yangtest.Lab(t)
	intent := func(name, text string) merge.Intent { return merge.Intent{Name: name, Tree: yangtest.Tree(t, m, text)} }
	base := m.Merge(intent("base", `{"values":{"above":5,"u64":4},"port":[{"name":"p","slot":{"number":1}}],"system":{"primary":"nope"}}`))
	for text, want := range map[string]string{
		`{"values":{"u64":6}}`:    "/lab:values/above: must: value \"5\" fails `. > ../u64` (set by base, a)",
		`{"acl":{}}`:              "/lab:acl/fallback: mandatory: is missing (set by a)",
		`{"system":{"zone":"z"}}`: "/lab:system/offset: mandatory: is missing (set by a)",
		`{"port":[{"name":"p","bridge":{"learn":false}}]}`: "/lab:port[name=p]/bridge: when: is only allowed when `../mode = 'bridged'` (set by a)",
		`{"port":[{"name":"q","slot":{"number":1}}]}`:      `/lab:port[name=q]/slot/number: unique: value "1 0" is also that of /lab:port[name=p] (set by a, base)`,
		`{"port":[{"name":"q","medium":"single-mode"}]}`:   "/lab:port[name=q]/lab-vendor:optics/wavelength: mandatory: is missing (set by a)",
		`{"system":{"uplink":"q"}}`:                        `/lab:system/uplink: leafref: value "q" matches no /lab:port/name (set by a)`,
		`{"system":{"watched":"/system/drift"}}`:           `/lab:system/watched: instance-identifier: value "/lab:system/drift" names a node that does not exist (set by a)`,
		`{"system":{"routing":{"owner":"o","udp":{}}}}`:    "/lab:system/routing/areas: min-elements: has 0 entries, but needs 1 (set by a)",
		`{"system":{"routing":{"owner":"o","areas":[1]}}}`: "/lab:system/routing: mandatory: needs one case of the choice transport: udp, gre (set by a)",
		`{"system":{"uplink":"none","hint":"q"}}`:          "<nil>",
	} {
		// base has a dangling leafref of its own, which is not held against the new intent.
		if got := fmt.Sprint(base.With(intent("a", text)).FaultsSince(base).Err()); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
	if len(base.Faults()) != 1 {
		t.Errorf("trying changes left the earlier state with %v", base.Faults().Err())
	}
}

func TestBlobs(t *testing.T) {
	m := yangtest.Lab(t)
	for blobs, want := range map[string]string{
		`/port[name=a] {"speed":1} /port[name=a]/mode "bridged" /port [{"name":"b"}] / {"port":[{"name":"a","speed":1}]}`: `{"lab:port":[{"name":"a","speed":1,"mode":"bridged"},{"name":"b"}]}`,
		`/acl/rule[name=z] {} /acl/rule[name=a]/name "a"`:                                                                 `{"lab:acl":{"rule":[{"name":"z"},{"name":"a"}]}}`,
		`/port[name=a] {"name":"b"}`:      `/lab:port[name=a]/name: key: value "b" differs from the key in the path`,
		`/port[name=a]/name "b"`:          `/lab:port[name=a]/name: key: value "b" differs from the key in the path`,
		`/values/i8 1 /values {"i8":2}`:   "/lab:values/i8: duplicate: is given twice, with different values",
		`/system/poll 1 /system/offset 1`: "/lab:system/offset: choice: cannot be set along with poll: they are in different cases of clock",
	} {
		var list []yang.Blob
		for words := strings.Fields(blobs); len(words) > 0; words = words[2:] {
			list = append(list, yang.Blob{Path: words[0], Value: []byte(words[1])})
		}
		root, faults := m.Decode(list, codec.Options{})
		got := yangtest.JSON(root)
		if len(faults) > 0 {
			got = faults.Err().Error()
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", blobs, got, want)
		}
	}
}

func TestStateAfterChangesEqualsStateFromScratch(t *testing.T) {
	m := yangtest.Lab(t)
	yangtest.Check(t, m, func(t *rapid.T, g *yangtest.Generator) {
		state := m.Merge()
		for range 40 {
			if in := g.Intent(state.Merged().Intents()); g.IntN(8) == 0 {
				state = state.Without(in.Name)
			} else {
				state = state.With(in)
			}
			if got, want := yangtest.Describe(state.Faults()), yangtest.Describe(m.Merge(state.Merged().Intents()...).Faults()); got != want {
				t.Fatalf("after changes\n%s\nfrom scratch\n%s", got, want)
			}
		}
	})
}

func TestTargetsShareAModel(t *testing.T) {
	m := yangtest.Lab(t)
	var results [4]string
	var targets sync.WaitGroup
	for i := range results {
		targets.Go(func() {
			g, state := yangtest.NewGenerator(m, 1), m.Merge()
			for range 100 {
				state = state.With(g.Intent(state.Merged().Intents()))
			}
			results[i] = yangtest.Describe(state.Faults())
		})
	}
	targets.Wait()
	if results != [4]string{results[0], results[0], results[0], results[0]} {
		t.Errorf("the same intents gave different faults: %q", results)
	}
}
