package codec

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

const (
	netconfNamespace = "urn:ietf:params:xml:ns:netconf:base:1.0"
	nmdaNamespace    = "urn:ietf:params:xml:ns:yang:ietf-netconf-nmda"
)

var envelopes = []xml.Name{
	{Space: netconfNamespace, Local: "rpc-reply"}, {Space: netconfNamespace, Local: "data"},
	{Space: netconfNamespace, Local: "config"}, {Space: nmdaNamespace, Local: "data"},
}

// DecodeXML reads a configuration's top-level elements, bare or inside NETCONF's rpc-reply,
// data or config. Attributes are ignored.
func DecodeXML(s *schema.Schema, data []byte, opts Options) (*tree.Node, fault.List) {
	r := &xmlReader{reader: reader{Options: opts}, schema: s, data: data, in: xml.NewDecoder(bytes.NewReader(data))}
	if !r.accepts(data) {
		return r.result(nil)
	}
	return r.result(r.inner(s.Root))
}

type xmlReader struct {
	reader
	schema *schema.Schema
	data   []byte
	in     *xml.Decoder
	// attributes holds those of each open element, for the prefixes inside values.
	attributes [][]xml.Attr
}

func (r *xmlReader) line() int {
	line, _ := r.in.InputPos()
	return line
}

// next returns the next child of the current element, adding any text before it to text.
// At the element's end it returns false, and the element's prefixes stay in scope until leave.
func (r *xmlReader) next(text *[]byte) (xml.StartElement, bool) {
	for r.broken == nil {
		token, err := r.in.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.abandon(r.line(), "%v", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if r.attributes = append(r.attributes, token.Attr); len(r.attributes) > schema.MaxDepth+MaxDepth {
				r.abandon(r.line(), "elements are nested more than %d deep", schema.MaxDepth+MaxDepth)
			}
			return token, true
		case xml.EndElement:
			return xml.StartElement{}, false
		case xml.CharData:
			*text = append(*text, token...)
		}
	}
	return xml.StartElement{}, false
}

func (r *xmlReader) leave() { r.attributes = r.attributes[:len(r.attributes)-1] }

// content reads to the end of the current element, and returns its own text and whether it held elements.
func (r *xmlReader) content() (text []byte, nested bool) {
	for {
		if _, ok := r.next(&text); !ok {
			return text, nested
		}
		r.content()
		r.leave()
		nested = true
	}
}

func (r *xmlReader) module(prefix string) *schema.Module {
	declaration := xml.Name{Space: "xmlns", Local: prefix}
	if prefix == "" {
		declaration = xml.Name{Local: "xmlns"}
	}
	for _, attributes := range slices.Backward(r.attributes) {
		for _, a := range attributes {
			if a.Name == declaration {
				return r.schema.ModuleByNamespace(a.Value)
			}
		}
	}
	if r.Loose {
		return r.schema.Module(prefix)
	}
	return nil
}

func (r *xmlReader) inner(s *schema.Node) *tree.Node {
	from := r.begin(r.line())
	r.members(s)
	// The items of a list are elements of their own, and may be mixed with others (RFC 7950 section 7.8.5).
	elements := r.pop(from)
	slices.SortStableFunc(elements, func(a, b *tree.Node) int { return a.Schema().Index - b.Schema().Index })
	for len(elements) > 0 {
		child, n := elements[0].Schema(), 1
		for n < len(elements) && elements[n].Schema() == child {
			n++
		}
		if child.Kind == schema.List || child.Kind == schema.LeafList {
			r.push(r.list(child, slices.Clone(elements[:n])))
		} else if r.push(elements[0]); n > 1 {
			r.reportAt(child, fault.Duplicate, elements[1].Line(), "is given twice")
		}
		elements = elements[n:]
	}
	return r.endInner(s, from)
}

func (r *xmlReader) members(s *schema.Node) {
	var text []byte
	for {
		element, ok := r.next(&text)
		if len(bytes.Trim(text, " \t\r\n\ufeff")) > 0 {
			r.report(fault.Fault{Rule: fault.Type, Line: r.line(), Message: "holds text where only elements may be"})
		}
		if text = text[:0]; !ok {
			return
		}
		if s.Depth == 0 && slices.Contains(envelopes, element.Name) {
			r.members(s)
		} else if child, err := r.child(s, element.Name); r.admits(child, err, r.line()) {
			r.push(r.element(child))
		} else {
			r.content()
		}
		r.leave()
	}
}

func (r *xmlReader) child(s *schema.Node, name xml.Name) (*schema.Node, error) {
	if s.Depth == 0 && name == (xml.Name{Space: netconfNamespace, Local: "rpc-error"}) {
		// Passing over it would make a failed read look like an empty configuration.
		r.abandon(r.line(), "the reply holds an rpc-error, not configuration")
	}
	if child := s.Child(r.schema.ModuleByNamespace(name.Space), name.Local); child != nil {
		return child, nil
	}
	if r.Loose && (name.Space == "" || name.Space == netconfNamespace) {
		return s.Member(name.Local, true)
	}
	return nil, fmt.Errorf("%q of namespace %q %w", name.Local, name.Space, schema.ErrUnknown)
}

func (r *xmlReader) element(s *schema.Node) *tree.Node {
	if s.Kind == schema.Container || s.Kind == schema.List {
		return r.inner(s)
	}
	line, start := r.line(), r.in.InputOffset()
	text, nested := r.content()
	switch {
	case s.Kind == schema.Anydata:
		markup := r.data[start:r.in.InputOffset()]
		markup = markup[:max(bytes.LastIndex(markup, []byte("</")), 0)]
		return tree.NewValue(s, schema.Value{Text: string(markup), Type: rawXML}, line)
	case nested:
		r.reportAt(s, fault.Type, line, "must be a single value, not elements")
		return nil
	}
	return r.value(s, schema.Literal{Text: string(text), Prefixes: r.module}, line)
}
