package codec

import (
	"bytes"
	"encoding/xml"
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// EncodeXML writes a configuration's top-level elements, ready to go inside NETCONF's config.
// It fails only for anydata that was read from JSON.
func EncodeXML(root *tree.Node) ([]byte, error) {
	var w xmlWriter
	for _, c := range root.Children() {
		w.node(c)
	}
	return w.Bytes(), w.err
}

type xmlWriter struct {
	bytes.Buffer
	err error
	// marks holds attributes for the next start tag, as names and values in turn.
	marks []string
}

func (w *xmlWriter) escaped(text string) {
	// Writing to a buffer cannot fail.
	_ = xml.EscapeText(w, []byte(text))
}

func (w *xmlWriter) attribute(name, value string) {
	w.WriteString(" " + name + `="`)
	w.escaped(value)
	w.WriteByte('"')
}

// start leaves the tag open for more attributes.
func (w *xmlWriter) start(s *schema.Node) {
	w.WriteString("<" + s.Name)
	if s.Module != s.Parent.Module {
		w.attribute("xmlns", s.Module.Namespace)
	}
	for ; len(w.marks) > 0; w.marks = w.marks[2:] {
		w.attribute(w.marks[0], w.marks[1])
	}
}

func (w *xmlWriter) end(s *schema.Node) { w.WriteString("</" + s.Name + ">") }

func (w *xmlWriter) node(n *tree.Node) {
	switch n.Form() {
	case tree.List, tree.LeafList:
		for _, item := range n.Children() {
			w.node(item)
		}
	case tree.Value:
		w.value(n)
	case tree.Inner:
		w.start(n.Schema())
		w.WriteByte('>')
		for _, c := range n.Children() {
			w.node(c)
		}
		w.end(n.Schema())
	}
}

func (w *xmlWriter) value(n *tree.Node) {
	s, v := n.Schema(), n.Value()
	w.start(s)
	text := w.prefixed(s, v)
	w.WriteByte('>')
	switch v.Type {
	case rawJSON:
		w.err = untranslatable(n)
	case rawXML:
		w.WriteString(text)
	default:
		w.escaped(text)
	}
	w.end(s)
}

// prefixed returns a value's XML text, and declares its prefixes in the open tag.
func (w *xmlWriter) prefixed(s *schema.Node, v schema.Value) string {
	var declared []*schema.Module
	declare := func(m *schema.Module) string {
		if !slices.Contains(declared, m) {
			declared = append(declared, m)
			w.attribute("xmlns:"+m.Name, m.Namespace)
		}
		return m.Name
	}
	if id := v.Identity(); id != nil {
		declare(id.Module)
	} else if v.Type.Base == schema.InstanceIdentifier {
		// The text is canonical, so it parses.
		path, _ := s.ParseInstance(schema.Literal{Text: v.Text})
		return path.InstanceIdentifier(declare)
	}
	return v.Text
}
