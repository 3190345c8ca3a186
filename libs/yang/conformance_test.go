//go:build conformance

package yang_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/tree"
)

var (
	seed  = flag.Uint64("yang.seed", 1, "seed of the documents given to yanglint")
	scale = flag.Int("yang.scale", 1, "multiplies the number of documents")
)

// documents walks from one valid configuration to the next, and keeps every attempt. Each
// document is then a small step from a valid one, so its verdict hangs on few rules.
func documents(t *testing.T, m *yang.Model, count int) (docs [][]byte) {
	g, state := yangtest.NewGenerator(m, *seed), m.Merge()
	var valid *tree.Node
	for seen := map[string]bool{}; len(docs) < count; {
		keep := func(doc []byte) {
			if !seen[string(doc)] {
				seen[string(doc)], docs = true, append(docs, doc)
			}
		}
		if g.IntN(40) == 0 {
			valid = nil
		}
		edited := g.Edit(valid)
		attempts := []*tree.Node{g.Mend(edited)}
		if g.IntN(2) == 0 {
			attempts = append(attempts, edited)
		}
		for _, root := range attempts {
			keep([]byte(yangtest.JSON(root)))
			state = state.With(merge.Intent{Tree: root})
			if got, want := yangtest.Describe(state.Faults()), yangtest.Describe(m.Merge(merge.Intent{Tree: root}).Faults()); got != want {
				t.Fatalf("incremental validation found\n%s\nbut a full one\n%s", got, want)
			} else if want == "" {
				valid = root
			}
		}
		if valid != nil && g.IntN(2) == 0 {
			doc, err := g.Mutate(valid)
			if err != nil {
				t.Fatal(err)
			}
			keep(doc)
		}
	}
	return docs[:count]
}

func TestConformanceVerdictsEqualYanglints(t *testing.T) {
	for _, set := range []struct {
		name, dir, modules string
		count              int
	}{
		{"probe", onDisk(t, yangtest.Files(t, "probe")), "", 1000},
		{"lab", onDisk(t, yangtest.Files(t, "lab")), `lab(-types|-vendor)?\.yang`, 2500},
		{"ietf", yuma + "/modules/ietf", "", 1500},
		{"openconfig", publicModels(t, "openconfig"), "", 1500},
		{"srlinux", publicModels(t, "srlinux"), `^/srl_nokia/.*/srl_nokia-([^t]|t[^o])[^/]*$`, 2000},
	} {
		t.Run(set.name, func(t *testing.T) {
			files, names := moduleFiles(t, set.dir, set.modules)
			m := yangtest.Load(t, os.DirFS(set.dir), names...)
			docs := documents(t, m, set.count**scale)
			valid, unjudged, byRule := 0, 0, map[fault.Rule]int{}
			for i, complaint := range yanglint(t, set.dir, files, docs) {
				if strings.Contains(complaint, "character group doesn't begin with '['") {
					// yanglint stops at a pattern in SR Linux's model, whatever the data.
					unjudged++
					continue
				}
				faults := m.ValidateJSON(docs[i])
				if len(faults) == 0 {
					valid++
				} else {
					byRule[faults[0].Rule]++
				}
				if (len(faults) == 0) != (complaint == "") {
					t.Errorf("%s\nours: %v\nyanglint: %s", docs[i], faults.Err(), complaint)
				}
			}
			t.Logf("%d documents judged, %d not; %d valid, the others by first fault: %v", len(docs)-unjudged, unjudged, valid, byRule)
			if valid < len(docs)/5 || valid > len(docs)*4/5 {
				t.Errorf("%d of %d documents are valid: too one-sided a comparison", valid, len(docs))
			}
		})
	}
}

func TestConformanceRecordedVerdicts(t *testing.T) {
	dir := onDisk(t, yangtest.Files(t, "probe"))
	for _, p := range yangtest.Probes(t) {
		if complaint := yanglint(t, dir, []string{dir + "/probe.yang"}, [][]byte{[]byte(p.JSON)})[0]; (complaint == "") != p.Valid {
			t.Errorf("%s: yanglint now says %q", p.Name, complaint)
		}
	}
	// A newer yanglint may come round to the RFC, so agreement is only noted.
	differing := 0
	for _, d := range differences {
		dir := onDisk(t, d.files())
		if complaint := yanglint(t, dir, []string{dir + "/m.yang"}, [][]byte{d.document()})[0]; (complaint == "") == d.valid {
			t.Logf("this yanglint agrees with %s", d.source)
		} else {
			differing++
		}
	}
	t.Logf("yanglint differs on %d of %d deliberate differences", differing, len(differences))
}

// Loading parses and type-checks every must and when, in state data and unused groupings too.
func TestConformancePublicModelsLoad(t *testing.T) {
	for _, set := range [][2]string{
		{publicModels(t, "srlinux"), ""}, {publicModels(t, "openconfig"), ""}, {publicModels(t, "sdc-test"), ""},
		{yuma + "/modules/ietf", ""}, {yuma, "/ietf[^/]*/"},
	} {
		_, names := moduleFiles(t, set[0], set[1])
		m := yangtest.Load(t, os.DirFS(set[0]), names...)
		for _, name := range names {
			if module := m.Schema.Module(name); module == nil || !module.Implemented {
				t.Errorf("%s is not implemented", name)
			}
		}
		m.Merge().Without("")
		t.Logf("%s: %d modules", set[0], len(m.Schema.Modules))
	}
}

func TestConformanceEncodingsRoundTripOnPublicModels(t *testing.T) {
	for _, dir := range []string{publicModels(t, "srlinux"), publicModels(t, "openconfig"), yuma + "/modules/ietf"} {
		m := yangtest.Load(t, os.DirFS(dir))
		g := yangtest.NewGenerator(m, *seed)
		for range 20 {
			yangtest.RoundTrips(t, m, g.Tree(500))
		}
	}
}
