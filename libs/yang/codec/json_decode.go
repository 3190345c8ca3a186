package codec

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

var (
	rawJSON = &schema.Type{Base: schema.RawJSON}
	rawXML  = &schema.Type{Base: schema.RawXML}
)

// DecodeJSON reads a whole configuration.
func DecodeJSON(s *schema.Schema, data []byte, opts Options) (*tree.Node, fault.List) {
	return DecodeJSONAt(s, nil, data, opts)
}

// DecodeJSONAt reads the node at a path: an object for the root, a container or a list entry, an
// array for a whole list or a leaf-list, or a leaf's value. An entry need not repeat its keys.
func DecodeJSONAt(s *schema.Schema, path schema.Path, data []byte, opts Options) (*tree.Node, fault.List) {
	r := &jsonReader{reader: reader{Options: opts}, data: data, lines: max(opts.FirstLine, 1)}
	if !r.accepts(data) {
		return r.result(nil)
	}
	r.in = jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	var n *tree.Node
	switch last := path.Last(); {
	case last.Node == nil:
		n = r.object(s.Root, nil)
	case last.Keys != nil:
		n = r.object(last.Node, last.Keys)
	default:
		n = r.member(last.Node)
	}
	if _, err := r.in.ReadToken(); !errors.Is(err, io.EOF) {
		r.abandon(r.line(), "more text follows the JSON value")
	}
	if len(path) > 0 {
		r.prefix(0, path[:len(path)-1]...)
		r.checkKeyLeaf(path, n)
	}
	return r.result(n)
}

// checkKeyLeaf refuses a value for a key leaf that contradicts the path to it.
func (r *reader) checkKeyLeaf(path schema.Path, n *tree.Node) {
	if n != nil && n.Schema().IsKey() && n.Text() != path[len(path)-2].Keys[n.Schema().Index].Text {
		r.broken = &fault.Fault{Path: path, Rule: fault.Key, Value: n.Text(), Line: n.Line(), Message: keyMismatch}
	}
}

const keyMismatch = "differs from the key in the path"

type jsonReader struct {
	reader
	in   *jsontext.Decoder
	data []byte
	// lines is the line at the offset counted.
	lines, counted int
	// seen holds the members of the objects under way, which may have left no node.
	seen []*schema.Node
}

func (r *jsonReader) lineAt(offset int64) int {
	if end := min(int(offset), len(r.data)); end > r.counted {
		r.lines += bytes.Count(r.data[r.counted:end], []byte{'\n'})
		r.counted = end
	}
	return r.lines
}

func (r *jsonReader) line() int { return r.lineAt(r.in.InputOffset()) }

func (r *jsonReader) check(err error) {
	if err == nil {
		return
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		r.abandon(r.lineAt(syntax.ByteOffset), "not valid JSON: %v", syntax.Err)
	}
	r.abandon(r.line(), "the JSON value is missing")
}

func (r *jsonReader) token() {
	_, err := r.in.ReadToken()
	r.check(err)
}

// raw reads the next value, whatever it is.
func (r *jsonReader) raw() jsontext.Value {
	if kind := r.in.PeekKind(); kind != '{' && kind != '[' {
		v, err := r.in.ReadValue()
		r.check(err)
		return v
	}
	depth := r.in.StackDepth()
	r.token()
	start := r.in.InputOffset() - 1
	for r.broken == nil && r.in.StackDepth() > depth {
		if r.token(); r.in.StackDepth() > depth+MaxDepth {
			r.abandon(r.line(), "values are nested more than %d deep", MaxDepth)
		}
	}
	if r.broken != nil {
		return nil
	}
	return r.data[start:r.in.InputOffset()]
}

// unquote returns the content of a string that the decoder has accepted.
func unquote(v jsontext.Value) []byte {
	if len(v) >= 2 && bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, v)
	return text
}

// open enters an object or array, or else skips the value and reports what s should have been.
func (r *jsonReader) open(s *schema.Node, kind jsontext.Kind, expected string) bool {
	if r.in.PeekKind() == kind {
		r.token()
		return true
	}
	if r.raw(); s.Depth == 0 {
		r.abandon(r.line(), "the document must be a JSON object")
	} else {
		r.reportAt(s, fault.Type, r.line(), expected)
	}
	return false
}

// more reports whether the current object or array goes on, and leaves it if not.
func (r *jsonReader) more() bool {
	if kind := r.in.PeekKind(); r.broken == nil && kind != '}' && kind != ']' && kind != 0 {
		return true
	}
	r.token()
	return false
}

func (r *jsonReader) object(s *schema.Node, keys []schema.Value) *tree.Node {
	if !r.open(s, '{', "must be an object") {
		return nil
	}
	from, firstSeen := r.begin(r.line()), len(r.seen)
	for r.more() {
		child, err := s.Member(string(unquote(r.raw())), r.Loose)
		switch {
		case !r.admits(child, err, r.line()):
			r.raw()
		case slices.Contains(r.seen[firstSeen:], child):
			r.reportAt(child, fault.Duplicate, r.line(), "is given twice")
			r.raw()
		default:
			r.seen = append(r.seen, child)
			r.push(r.member(child))
		}
	}
	r.seen = r.seen[:firstSeen]
	for i, key := range keys {
		at := slices.IndexFunc(r.stack[from.stack:], func(m *tree.Node) bool { return m.Schema() == s.Keys[i] })
		if at < 0 {
			r.push(tree.NewValue(s.Keys[i], key, from.line))
		} else if given := r.stack[from.stack+at]; given.Text() != key.Text {
			r.report(fault.Fault{Path: schema.Path{given.Step()}, Rule: fault.Key, Value: given.Text(), Line: given.Line(), Message: keyMismatch})
			r.stack[from.stack+at] = tree.NewValue(s.Keys[i], key, from.line)
		}
	}
	return r.endInner(s, from)
}

func (r *jsonReader) member(s *schema.Node) *tree.Node {
	switch s.Kind {
	case schema.Container:
		return r.object(s, nil)
	case schema.Leaf:
		return r.scalar(s)
	case schema.Anydata:
		v := r.raw().Clone()
		if v.Kind() != '{' && !s.Anyxml {
			r.reportAt(s, fault.Type, r.line(), "must be an object")
			return nil
		}
		r.check(v.Compact(jsontext.AllowDuplicateNames(true)))
		return tree.NewValue(s, schema.Value{Text: string(v), Type: rawJSON}, r.line())
	}
	if !r.open(s, '[', "must be an array") {
		return nil
	}
	from := r.begin(0)
	for r.more() {
		if s.Kind == schema.List {
			r.push(r.object(s, nil))
		} else {
			r.push(r.scalar(s))
		}
	}
	return r.list(s, r.pop(from))
}

func (r *jsonReader) scalar(s *schema.Node) *tree.Node {
	v := r.raw()
	line := r.line()
	switch v.Kind() {
	case '"':
		return r.value(s, schema.Literal{Text: string(unquote(v)), Form: schema.Quoted}, line)
	case '0':
		return r.value(s, schema.Literal{Text: string(v), Form: schema.Numeric}, line)
	case 't', 'f':
		return r.value(s, schema.Literal{Text: string(v), Form: schema.Truth}, line)
	case 'n':
		r.reportAt(s, fault.Type, line, "is null: give it a value or leave it out (a leaf of type empty is written [null])")
		return nil
	}
	if compact := string(bytes.Join(bytes.Fields(v), nil)); compact == "[null]" || compact == "{}" && r.Loose {
		return r.value(s, schema.Literal{Form: schema.Null}, line)
	}
	if v.Kind() == '{' && r.Reference != nil {
		return r.referenced(s, v, line)
	}
	r.reportAt(s, fault.Type, line, "must be a single value, not an object or array")
	return nil
}

func (r *jsonReader) referenced(s *schema.Node, object []byte, line int) *tree.Node {
	text, err := r.Reference(s, object)
	if err != nil {
		r.reportAt(s, fault.Type, line, err.Error())
		return nil
	}
	before := len(r.faults)
	n := r.value(s, schema.Literal{Text: text}, line)
	if len(r.faults) > before {
		r.faults[before].Value = ""
	}
	return n
}
