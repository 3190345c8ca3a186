package codec

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// EncodeJSON writes a node, or {} for none, as compact RFC 7951 JSON. The outermost members
// carry their module's name. It fails only for anydata that was read from XML.
func EncodeJSON(n *tree.Node) ([]byte, error) {
	if n == nil {
		return []byte("{}"), nil
	}
	var w jsonWriter
	w.node(n, true)
	return w.out, w.err
}

type jsonWriter struct {
	out []byte
	err error
}

func (w *jsonWriter) node(n *tree.Node, outermost bool) {
	if n.Form() == tree.Value {
		w.value(n)
		return
	}
	brackets := "[]"
	if n.Form() == tree.Inner {
		brackets = "{}"
	}
	w.out = append(w.out, brackets[0])
	for i, c := range n.Children() {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if s := c.Schema(); n.Form() == tree.Inner {
			w.out = append(w.out, '"')
			if outermost || s.Module != s.Parent.Module {
				w.out = append(append(w.out, s.Module.Name...), ':')
			}
			w.out = append(append(w.out, s.Name...), '"', ':')
		}
		w.node(c, outermost && n.Form() == tree.List)
	}
	w.out = append(w.out, brackets[1])
}

func (w *jsonWriter) value(n *tree.Node) {
	switch v := n.Value(); {
	case v.Type == rawXML:
		w.err = untranslatable(n)
	case v.Type.Form() == schema.Null:
		w.out = append(w.out, "[null]"...)
	case v.Type == rawJSON || v.Type.Form() != schema.Quoted:
		w.out = append(w.out, v.Text...)
	default:
		// Values are valid UTF-8, so quoting cannot fail.
		w.out, _ = jsontext.AppendQuote(w.out, v.Text)
	}
}

func untranslatable(n *tree.Node) error {
	return fmt.Errorf("%s: anydata has no schema, so it can only be written as the %s that it was read from", n.Schema(), n.Value().Type.Base)
}
