// Package yangtest holds small models, and makes random configurations for any model.
package yangtest

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

//go:embed models
var models embed.FS

// Files returns the folder of a model: "probe", or "lab", which uses most of the language.
func Files(t testing.TB, name string) fs.FS {
	t.Helper()
	sub, err := fs.Sub(models, "models/"+name)
	if err != nil {
		t.Fatal(err)
	}
	return sub
}

// Load compiles a folder's modules, or only those named.
func Load(t testing.TB, files fs.FS, modules ...string) *yang.Model {
	t.Helper()
	m, err := yang.Load(files, schema.Options{Modules: modules})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Lab returns the compiled "lab" model.
func Lab(t testing.TB) *yang.Model { return Load(t, Files(t, "lab")) }

// Module returns a folder with one module, m, that has the given body on its second line.
func Module(body string) fstest.MapFS {
	return fstest.MapFS{"m.yang": {Data: []byte("module m { yang-version 1.1; namespace urn:m; prefix m;\n" + body + "\n}")}}
}

// Tree decodes loose JSON that must have no faults.
func Tree(t testing.TB, m *yang.Model, text string) *tree.Node {
	t.Helper()
	root, faults := codec.DecodeJSON(m.Schema, []byte(text), codec.Options{Loose: true})
	if err := faults.Err(); err != nil {
		t.Fatal(err)
	}
	return root
}

// JSON encodes a tree, or returns the reason why it cannot.
func JSON(n *tree.Node) string {
	data, err := codec.EncodeJSON(n)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Check runs a property on generators with seeds from a fixed sequence.
func Check(t *testing.T, m *yang.Model, property func(*rapid.T, *Generator)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		// rapid favours small numbers, so it takes several draws to make repeats rare.
		seed := rapid.Uint64().Draw(t, "high")<<21 ^ rapid.Uint64().Draw(t, "middle")<<11 ^ rapid.Uint64().Draw(t, "low")
		property(t, NewGenerator(m, seed))
	})
}

// Probe is an edge case of the "probe" model, with yanglint's verdict.
type Probe struct {
	Name, JSON string
	Valid      bool
}

// Probes returns the edge cases.
func Probes(t testing.TB) (probes []Probe) {
	t.Helper()
	data, err := fs.ReadFile(Files(t, "probe"), "cases.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		probes = append(probes, Probe{fields[0], `{"probe:c":` + fields[2] + "}", fields[1] == "accept"})
	}
	return probes
}

// Describe spells out every fault in full, for comparing lists.
func Describe(faults fault.List) string {
	var b strings.Builder
	for _, f := range faults {
		fmt.Fprintln(&b, f.Error(), f.Related)
	}
	return b.String()
}
