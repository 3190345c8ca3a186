package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Aliases may make a file this much longer than it is.
const (
	expansionFactor = 20
	expansionFloor  = 4 << 20
)

func splitYAML(file string, text []byte) ([]Document, error) {
	var docs []Document
	budget := expansionFloor + expansionFactor*len(text)
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var root yaml.Node
		if err := dec.Decode(&root); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %s%s", file, strings.TrimPrefix(err.Error(), "yaml: "), unseenCause(text, err))
		}
		top := root.Content[0]
		w := jsonWriter{line: top.Line, budget: &budget}
		if err := w.value(top, 0); err != nil {
			return nil, fmt.Errorf("%s:%w", file, err)
		}
		docs = append(docs, Document{File: file, Line: top.Line, JSON: w.out})
	}
}

// unseenCause names what an editor does not show, if it is on or just above the line of a syntax error.
func unseenCause(text []byte, syntax error) string {
	line, n := 1, 0
	_, _ = fmt.Sscanf(syntax.Error(), "yaml: line %d:", &line)
	for content := range bytes.Lines(text) {
		switch n++; {
		case n < line-1 || n > line+1:
		case bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML takes only spaces", n)
		case bytes.ContainsRune(content, '\u00a0'):
			return fmt.Sprintf("; line %d has a no-break space where a plain one belongs", n)
		case bytes.HasPrefix(content, []byte("```")):
			return fmt.Sprintf("; line %d is a Markdown fence", n)
		}
	}
	return ""
}

// jsonWriter turns YAML nodes into JSON, each on the line that it came from.
type jsonWriter struct {
	out    []byte
	line   int
	budget *int
}

func (w *jsonWriter) spend(n *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("%d: values nest more than %d deep", n.Line, MaxDepth)
	}
	if *w.budget -= len(n.Value) + 2; *w.budget < 0 {
		return fmt.Errorf("%d: aliases make the file more than %d times as long", n.Line, expansionFactor)
	}
	return nil
}

func (w *jsonWriter) moveTo(n *yaml.Node) {
	for ; w.line < n.Line; w.line++ {
		w.out = append(w.out, '\n')
	}
}

func (w *jsonWriter) value(n *yaml.Node, depth int) error {
	if err := w.spend(n, depth); err != nil {
		return err
	}
	w.moveTo(n)
	switch n.Kind {
	case yaml.AliasNode:
		return w.value(n.Alias, depth+1)
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		err := w.members(n, map[string]bool{}, depth)
		w.out = append(w.out, '}')
		return err
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range n.Content {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			if err := w.value(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
		return nil
	default:
		return w.scalar(n)
	}
}

// members writes the keys of n that are not yet written, and then those that it merges with "<<".
func (w *jsonWriter) members(n *yaml.Node, written map[string]bool, depth int) error {
	var merges []*yaml.Node
	own := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := resolve(n.Content[i]), n.Content[i+1]
		if err := w.spend(key, depth); err != nil {
			return err
		}
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("%d: a key must be plain text; is this a template that was not filled in?", key.Line)
		}
		if key.Tag == "!!merge" {
			merges = append(merges, resolve(value))
			continue
		}
		if line, twice := own[key.Value]; twice {
			return fmt.Errorf("%d: the key %q is already set on line %d; is a --- missing between two objects?", key.Line, key.Value, line)
		}
		own[key.Value] = key.Line
		if written[key.Value] {
			continue
		}
		if len(written) > 0 {
			w.out = append(w.out, ',')
		}
		written[key.Value] = true
		w.moveTo(key)
		w.text(key.Value)
		w.out = append(w.out, ':')
		if err := w.value(value, depth+1); err != nil {
			return err
		}
	}
	for _, merge := range merges {
		sources := []*yaml.Node{merge}
		if merge.Kind == yaml.SequenceNode {
			sources = merge.Content
		}
		for _, source := range sources {
			if source = resolve(source); source.Kind != yaml.MappingNode {
				return fmt.Errorf("%d: << merges only mappings", source.Line)
			}
			if err := w.spend(source, depth); err != nil {
				return err
			}
			if err := w.members(source, written, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// leadingZero matches 010, which is 8 to some readers and 10 to others. It stays text, so that
// a field that wants a number can refuse it and a field that wants text keeps it.
var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)

func (w *jsonWriter) scalar(n *yaml.Node) error {
	switch n.Tag {
	case "!!null":
		w.out = append(w.out, "null"...)
	case "!!bool":
		var b bool
		if err := n.Decode(&b); err != nil {
			return fmt.Errorf("%d: %q is neither true nor false", n.Line, n.Value)
		}
		w.out = strconv.AppendBool(w.out, b)
	case "!!int", "!!float":
		w.number(n)
	default:
		w.text(n.Value)
	}
	return nil
}

func (w *jsonWriter) number(n *yaml.Node) {
	var whole int64
	var fraction float64
	switch literal := jsontext.Value(n.Value); {
	case literal.Kind() == '0' && literal.IsValid():
		w.out = append(w.out, literal...)
	case leadingZero.MatchString(n.Value):
		w.text(n.Value)
	case n.Tag == "!!int" && n.Decode(&whole) == nil:
		w.out = strconv.AppendInt(w.out, whole, 10)
	case n.Tag == "!!float" && strings.ContainsAny(n.Value, "0123456789") && n.Decode(&fraction) == nil:
		w.out = strconv.AppendFloat(w.out, fraction, 'f', -1, 64)
	default:
		w.text(n.Value)
	}
}

func (w *jsonWriter) text(s string) {
	// The YAML parser has already refused invalid UTF-8, the one cause of an error here.
	w.out, _ = jsontext.AppendQuote(w.out, s)
}
