// Package document splits YAML and JSON files into one JSON value for each object in them.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxFileBytes is the size of the largest file that is read.
	MaxFileBytes = 256 << 20
	// MaxDepth is how deep the values of a document may nest.
	MaxDepth = 256
)

// Document is one object of a file.
type Document struct {
	File string
	// Line is where the object starts in the file.
	Line int
	// JSON keeps the file's line breaks, and its numbers digit for digit.
	JSON []byte
}

// LineOf returns the line of the value at a path of names and indexes, or of the nearest value around it.
func (d Document) LineOf(path []string) int {
	var want jsontext.Pointer
	for _, step := range path {
		want = want.AppendToken(step)
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	var best jsontext.Pointer
	var offset int64
	for best != want {
		if _, err := dec.ReadToken(); err != nil {
			break
		}
		if at := dec.StackPointer(); len(at) > len(best) && at.Contains(want) {
			best, offset = at, dec.InputOffset()
		}
	}
	return d.Line + bytes.Count(d.JSON[:offset], []byte("\n"))
}

// Read returns the objects in r. Empty documents are passed over, and Lists give their items.
func Read(file string, r io.Reader) ([]Document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB; split it", file, MaxFileBytes>>20)
	}
	// Text that is not JSON is YAML, whose parser also has the better words for what is neither.
	docs, err := splitJSON(file, text)
	if err != nil {
		if docs, err = splitYAML(file, text); err != nil {
			return nil, err
		}
	}
	return flatten(docs)
}

func splitJSON(file string, text []byte) ([]Document, error) {
	docs, err := values(Document{File: file, Line: 1, JSON: text}, jsontext.NewDecoder(bytes.NewBuffer(text)))
	if errors.Is(err, io.EOF) {
		return docs, nil
	}
	return nil, errors.Join(err, errors.New("not JSON"))
}

// values reads from dec, which is over in.JSON, up to the end of the current array or of the text.
func values(in Document, dec *jsontext.Decoder) ([]Document, error) {
	var docs []Document
	line, counted := in.Line, 0
	for dec.PeekKind() != ']' {
		value, err := dec.ReadValue()
		if err != nil {
			return docs, err
		}
		end := int(dec.InputOffset())
		start := end - len(value)
		line += bytes.Count(in.JSON[counted:start], []byte("\n"))
		counted = start
		docs = append(docs, Document{File: in.File, Line: line, JSON: in.JSON[start:end]})
	}
	return docs, nil
}

func flatten(docs []Document) ([]Document, error) {
	var out []Document
	for _, d := range docs {
		items, isList, err := listItems(d)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", d.File, d.Line, err)
		}
		if !isList {
			out = append(out, d)
			continue
		}
		for _, item := range items {
			// A List inside a List stays whole, which keeps the cost linear; its kind is then refused.
			if item.JSON[0] != '{' {
				return nil, fmt.Errorf("%s:%d: %w", item.File, item.Line, errNotObject)
			}
			out = append(out, item)
		}
	}
	return out, nil
}

var errNotObject = errors.New("a document must be an object with apiVersion, kind and metadata")

func listItems(d Document) (items []Document, isList bool, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	first, err := dec.ReadToken()
	switch {
	case err != nil:
		return nil, false, err
	case first.Kind() == 'n':
		return nil, true, nil
	case first.Kind() == '[':
		items, err = values(d, dec)
		return items, true, err
	case first.Kind() != '{':
		return nil, false, errNotObject
	}
	isList = dec.PeekKind() == '}'
	for dec.PeekKind() != '}' && err == nil {
		var token jsontext.Token
		if token, err = dec.ReadToken(); err != nil {
			break
		}
		switch name := token.String(); {
		case name == "kind" && dec.PeekKind() == '"':
			token, err = dec.ReadToken()
			isList = strings.HasSuffix(token.String(), "List")
		case name == "items" && dec.PeekKind() == '[':
			_, _ = dec.ReadToken()
			if items, err = values(d, dec); err == nil {
				_, err = dec.ReadToken()
			}
		default:
			err = dec.SkipValue()
		}
	}
	return items, isList, err
}
