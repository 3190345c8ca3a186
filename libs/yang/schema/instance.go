package schema

import (
	"errors"
	"fmt"
	"strings"

	"keelson.dev/keelson/libs/yang/xpath"
)

var errInstanceSyntax = errors.New("expected an absolute path whose predicates are [key='value']")

// ParseInstance reads an instance-identifier held by the leaf n.
func (n *Node) ParseInstance(lit Literal) (Path, error) {
	path, err := n.instancePath(lit)
	if err != nil {
		return nil, fmt.Errorf("is not an instance-identifier: %w", err)
	}
	return path, nil
}

func (n *Node) instancePath(lit Literal) (Path, error) {
	e, err := xpath.Parse(lit.Text)
	syntax, ok := e.(*xpath.Path)
	if err != nil || !ok || !syntax.Absolute || len(syntax.Steps) == 0 {
		return nil, errInstanceSyntax
	}
	var path Path
	at := n.Ancestor(0)
	for _, s := range syntax.Steps {
		if s.Axis != xpath.Child || s.Test != xpath.Named {
			return nil, errInstanceSyntax
		}
		member := s.Name
		if s.Prefix != "" {
			module := lit.module(n, s.Prefix)
			if module == nil {
				return nil, fmt.Errorf("unknown prefix %q", s.Prefix)
			}
			if module == at.Module && lit.strictJSON() {
				return nil, fmt.Errorf("%s must not repeat the module of the node before it", s.Name)
			}
			member = module.Name + ":" + s.Name
		}
		if at, err = at.Member(member, lit.Loose); err != nil {
			return nil, err
		}
		keys, err := at.instanceKeys(s.Predicates, lit)
		if err != nil {
			return nil, err
		}
		path = append(path, Step{at, keys})
	}
	return path, nil
}

func (n *Node) instanceKeys(predicates []xpath.Expr, lit Literal) ([]Value, error) {
	if len(predicates) == 0 && (n.Kind == List || n.Kind == LeafList) {
		return nil, fmt.Errorf("%s needs a predicate that picks one entry", n.Name)
	}
	literals := map[string]Literal{}
	for _, p := range predicates {
		if position, ok := p.(xpath.Numeral); ok && len(predicates) == 1 && n.Kind == List && len(n.Keys) == 0 {
			return []Value{{Text: string(position)}}, nil
		}
		name, text, ok := equality(p)
		if _, repeated := literals[name]; !ok || repeated {
			return nil, errInstanceSyntax
		}
		literals[name] = Literal{Text: text, Prefixes: lit.Prefixes, Loose: lit.Loose}
	}
	if !n.Config {
		// The leafrefs of state data are not bound, so its keys stay as they are written.
		return n.unparsedKeys(literals)
	}
	if value, ok := literals[""]; ok && n.Kind == LeafList && len(literals) == 1 {
		v, err := n.Parse(value)
		return []Value{v}, err
	}
	return n.parseKeys(literals)
}

func (n *Node) unparsedKeys(literals map[string]Literal) ([]Value, error) {
	var values []Value
	for i := range len(literals) {
		lit, ok := literals[strings.TrimPrefix(n.keyName(i), ".")]
		if !ok || len(literals) < len(n.Keys) {
			return nil, fmt.Errorf("the predicates of %s are not its keys", n.Name)
		}
		values = append(values, Value{Text: lit.Text})
	}
	return values, nil
}

// equality reads name='text'. The name is empty for .='text'.
func equality(e xpath.Expr) (name, text string, ok bool) {
	b, ok := e.(*xpath.Binary)
	if !ok || b.Op != "=" {
		return "", "", false
	}
	left, ok := b.Left.(*xpath.Path)
	if !ok || left.Absolute || left.Start != nil || len(left.Steps) != 1 || left.Steps[0].Axis == xpath.Parent {
		return "", "", false
	}
	switch right := b.Right.(type) {
	case xpath.Literal:
		return left.Steps[0].Name, string(right), true
	case xpath.Numeral:
		return left.Steps[0].Name, string(right), true
	}
	return "", "", false
}

// InstanceIdentifier writes the path in the form of RFC 7951 section 6.11 or, given a function
// that declares a prefix for a module, in that of XML.
func (p Path) InstanceIdentifier(prefix func(*Module) string) string {
	name := func(n *Node) string {
		if prefix == nil {
			return n.MemberName()
		}
		return prefix(n.Module) + ":" + n.Name
	}
	var b strings.Builder
	for _, step := range p {
		b.WriteString("/" + name(step.Node))
		for i, key := range step.Keys {
			subject, text, quote := ".", key.Text, "'"
			if i < len(step.Node.Keys) {
				subject = name(step.Node.Keys[i])
			} else if step.Node.Kind == List {
				b.WriteString("[" + text + "]")
				continue
			}
			if id := key.Identity(); id != nil && prefix != nil {
				text = prefix(id.Module) + ":" + id.Name
			}
			if strings.Contains(text, quote) {
				quote = `"`
			}
			b.WriteString("[" + subject + "=" + quote + text + quote + "]")
		}
	}
	return b.String()
}
