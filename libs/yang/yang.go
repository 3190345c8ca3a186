// Package yang merges and validates network configuration against YANG models. It is pure: it
// knows nothing of devices or transports, and every value in it is immutable.
//
// A Model is compiled once and shared by all targets that use it. A State holds one target's
// intents. Trying a change is State.With; dropping the result undoes it; tree.Diff between two
// states' trees is what the device must be sent. The packages below do the parts: schema, tree,
// codec, merge and validate.
package yang

import (
	"io/fs"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/libs/yang/validate"
)

// Model is a compiled set of YANG modules. It is safe for concurrent use.
type Model struct {
	Schema    *schema.Schema
	validator *validate.Validator
}

// Load compiles the .yang files in fsys and its subfolders.
func Load(fsys fs.FS, opts schema.Options) (*Model, error) {
	s, err := schema.Load(fsys, opts)
	if err != nil {
		return nil, err
	}
	return &Model{s, validate.New(s)}, nil
}

// Validate checks a decoded tree as a whole configuration. Each fault has the line of its node
// or, for a missing one, of the closest node around it.
func (m *Model) Validate(root *tree.Node) fault.List {
	faults := m.validator.Validate(root).Faults
	for i, f := range faults {
		faults[i].Line = root.Find(root.Nearest(f.Path)).Line()
	}
	return faults
}

// ValidateJSON checks strict RFC 7951 JSON as a whole configuration. If the text itself has
// faults it stops at those, since the nodes that they cost would break other rules too.
func (m *Model) ValidateJSON(data []byte) fault.List {
	root, faults := codec.DecodeJSON(m.Schema, data, codec.Options{})
	if len(faults) > 0 {
		return faults
	}
	return m.Validate(root)
}

// Blob is one item of a Config's spec.config: a JSON value, and the path that it belongs at.
type Blob struct {
	Path  string
	Value []byte
	// Line is where Value starts in its file, if that is not line 1.
	Line int
}

// Decode reads a Config's blobs into one tree, loosely whatever opts says. Blobs may overlap,
// but not contradict each other.
func (m *Model) Decode(blobs []Blob, opts codec.Options) (*tree.Node, fault.List) {
	var faults fault.List
	editor := tree.NewEditor(m.Schema, nil)
	editor.Overwrite = func(path schema.Path, _, replacement *tree.Node) {
		faults = append(faults, fault.Fault{
			Path: path, Rule: fault.Duplicate, Line: replacement.Line(), Message: "is given twice, with different values",
		})
	}
	opts.Loose = true
	for _, b := range blobs {
		path, err := m.Schema.ParsePath(b.Path)
		if err != nil {
			faults = append(faults, fault.Fault{Rule: fault.Name, Line: b.Line, Message: err.Error()})
			continue
		}
		opts.FirstLine = b.Line
		n, found := codec.DecodeJSONAt(m.Schema, path, b.Value, opts)
		faults = append(faults, found...)
		editor.Merge(path, n)
	}
	root := editor.Tree()
	if len(faults) == 0 && len(blobs) > 1 {
		faults = root.CaseConflicts(nil)
	}
	return root, faults
}
