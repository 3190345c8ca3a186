package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/xpath"
)

// Path leads from the root to a place in a configuration. The empty path is the root.
type Path []Step

// Step is one level of a Path.
type Step struct {
	Node *Node
	// Keys holds a list entry's keys in the schema's order, and is nil for a list as a whole.
	// In an instance-identifier it may hold a leaf-list's value, or a position in a keyless list.
	Keys []Value
}

// With returns the path with one more step, and leaves p as it is.
func (p Path) With(step Step) Path { return append(slices.Clip(p), step) }

// Last returns the final step. It is the zero Step for the root.
func (p Path) Last() Step {
	if len(p) == 0 {
		return Step{}
	}
	return p[len(p)-1]
}

// String returns the path as gNMI writes it, with module names where the module changes:
// /ietf-interfaces:interfaces/interface[name=eth0]/enabled.
func (p Path) String() string {
	if len(p) == 0 {
		return "/"
	}
	var b strings.Builder
	for _, step := range p {
		b.WriteString("/" + step.Node.MemberName())
		for i, key := range step.Keys {
			b.WriteString("[" + step.Node.keyName(i) + "=")
			for j, r := range key.Text {
				if r == '\\' || r == ']' || j == 0 && (r == '\'' || r == '"') {
					b.WriteByte('\\')
				}
				b.WriteRune(r)
			}
			b.WriteByte(']')
		}
	}
	return b.String()
}

func (n *Node) keyName(i int) string {
	if i < len(n.Keys) {
		return n.Keys[i].Name
	}
	return "."
}

// ErrState is wrapped by the error for a path that leads into state data.
var ErrState = errors.New("is state data (config false), not configuration")

// ParsePath reads a path in the form of Path.String. Module names may be left out where that is
// unambiguous, and a key's value may be quoted.
func (s *Schema) ParsePath(text string) (Path, error) {
	if len(text) > xpath.MaxLength {
		return nil, fmt.Errorf("the path is longer than %d bytes", xpath.MaxLength)
	}
	var path Path
	for rest := strings.TrimPrefix(text, "/"); rest != ""; {
		end := strings.IndexAny(rest+"/", "/[")
		name, keys := rest[:end], map[string]string{}
		var err error
		for rest = rest[end:]; err == nil && strings.HasPrefix(rest, "["); {
			rest, err = cutKey(rest[1:], keys)
		}
		if after, ok := strings.CutPrefix(rest, "/"); ok {
			rest = after
		} else if err == nil && rest != "" {
			err = fmt.Errorf("expected / before %.20q", rest)
		}
		if err == nil {
			path, err = s.Descend(path, name, keys)
		}
		if err != nil {
			return nil, fmt.Errorf("path %.200q: %w", text, err)
		}
	}
	return path, nil
}

// cutKey reads name=value] into keys.
func cutKey(text string, keys map[string]string) (rest string, err error) {
	name, text, ok := strings.Cut(text, "=")
	if _, repeated := keys[name]; !ok || repeated || strings.Contains(name, "]") {
		return "", errors.New("expected [key=value], once for each key")
	}
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		if value, rest, ok := strings.Cut(text[1:], text[:1]+"]"); ok {
			keys[name] = value
			return rest, nil
		}
	}
	var value strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == ']' {
			keys[name] = value.String()
			return text[i+1:], nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		value.WriteByte(text[i])
	}
	return "", errors.New("missing ]")
}

// Descend extends a path in configuration by a member name and, for a list entry, its keys by name.
func (s *Schema) Descend(path Path, member string, keys map[string]string) (Path, error) {
	parent := s.Root
	if last := path.Last(); last.Node != nil {
		if parent = last.Node; parent.Kind == List && last.Keys == nil {
			return nil, fmt.Errorf("list %s needs its keys: [%s=...]", parent.Name, parent.Keys[0].Name)
		}
	}
	n, err := parent.Member(member, true)
	if err != nil {
		return nil, fmt.Errorf("under %s: %w", path, err)
	}
	if !n.Config {
		return nil, fmt.Errorf("%s %w", n, ErrState)
	}
	literals := map[string]Literal{}
	for qualified, text := range keys {
		_, name := splitName(qualified)
		literals[name] = Literal{Text: text, Loose: true}
	}
	values, err := n.parseKeys(literals)
	return path.With(Step{n, values}), err
}

// parseKeys takes all of a list's keys, or none.
func (n *Node) parseKeys(literals map[string]Literal) ([]Value, error) {
	if len(literals) == 0 {
		return nil, nil
	}
	for _, name := range sortedKeys(literals) {
		if key := n.Child(n.Module, name); key == nil || !key.IsKey() {
			return nil, fmt.Errorf("%s has no key %q", n.Name, name)
		}
	}
	values := make([]Value, len(n.Keys))
	for i, key := range n.Keys {
		lit, ok := literals[key.Name]
		if !ok {
			return nil, fmt.Errorf("list %s needs its key %s", n.Name, key.Name)
		}
		var err error
		if values[i], err = key.Parse(lit); err != nil {
			return nil, fmt.Errorf("key %s of %s %w", key.Name, n.Name, err)
		}
	}
	return values, nil
}
