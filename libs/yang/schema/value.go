package schema

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Value is a leaf's value. Two values of a leaf are the same if their Text is.
type Value struct {
	// Text is canonical. Identities and instance-identifiers carry module names, as in RFC 7951.
	Text string
	// Type is the type that accepted the text: never a union or leafref.
	Type *Type
}

// Form is the kind of JSON token that holds a value.
type Form uint8

// The forms. Untyped is the text of XML, paths and default statements, which suits any type.
const (
	Untyped Form = iota
	Quoted
	Numeric
	Truth
	Null
)

var formNames = []string{"text", "a quoted string", "a number without quotes", "true or false without quotes", "[null]"}

// Form returns the form in which RFC 7951 section 6 writes the type's values.
func (t *Type) Form() Form {
	switch t.Base {
	case Int8, Int16, Int32, Uint8, Uint16, Uint32:
		return Numeric
	case Boolean:
		return Truth
	case Empty:
		return Null
	}
	return Quoted
}

// Literal is a value as some encoding wrote it.
type Literal struct {
	Text string
	Form Form
	// Prefixes resolves a prefix, or the empty one. If it is nil, prefixes are module names.
	Prefixes func(prefix string) *Module
	// Loose lets an identity leave out its module where only one fits, and lets numbers, booleans
	// and enums come with or without quotes.
	Loose bool

	inModule bool
}

func (lit Literal) strictJSON() bool { return lit.Form != Untyped && !lit.Loose }

func (lit Literal) module(leaf *Node, prefix string) *Module {
	switch {
	case lit.Prefixes != nil:
		return lit.Prefixes(prefix)
	case prefix == "":
		return leaf.Module
	}
	return leaf.Module.Schema.Module(prefix)
}

// Parse checks a literal against the type of a leaf or leaf-list. The error is a predicate, such
// as "is not an integer", that does not repeat the value, which may be a secret.
func (n *Node) Parse(lit Literal) (Value, error) { return n.ParseAs(n.Type, lit) }

// ParseAs is Parse for one of the Alternatives of the node's type.
func (n *Node) ParseAs(t *Type, lit Literal) (Value, error) {
	// A union member of the literal's own form is preferred to one that only fits loosely.
	v, err := t.parse(n, lit, false)
	if err != nil && lit.Loose && lit.Form != Untyped {
		return t.parse(n, lit, true)
	}
	return v, err
}

func (t *Type) parse(leaf *Node, lit Literal, anyQuoting bool) (Value, error) {
	switch t.Base {
	case Leafref:
		return t.Target.Type.parse(leaf, lit, anyQuoting)
	case Union:
		var reasons []error
		for _, member := range t.Members {
			v, err := member.parse(leaf, lit, anyQuoting)
			if err == nil {
				return v, nil
			}
			reasons = append(reasons, err)
		}
		return Value{}, unionError(reasons)
	}
	// A string stays quoted: YAML would already have turned 010 or 1.10 into another text.
	requoted := anyQuoting && lit.Form != Null && (t.Base <= Decimal64 || t.Base == Boolean || t.Base == Enumeration)
	if lit.Form != Untyped && lit.Form != t.Form() && !requoted {
		return Value{}, formError{t}
	}
	text, err := t.canonical(leaf, lit)
	return Value{text, t}, err
}

// The errors of union members are common and seldom read, so their text is made on demand.
type (
	formError  struct{ t *Type }
	unionError []error
)

func (e formError) Error() string {
	return fmt.Sprintf("must be %s, as its type is %s", formNames[e.t.Form()], e.t.Base)
}

func (e unionError) Error() string {
	var reasons []string
	for _, err := range e {
		if !slices.Contains(reasons, err.Error()) {
			reasons = append(reasons, err.Error())
		}
	}
	return "fits no type of its union: " + strings.Join(reasons, "; ")
}

func (t *Type) canonical(leaf *Node, lit Literal) (string, error) {
	text := lit.Text
	switch t.Base {
	case String:
		return t.parseString(text)
	case Boolean:
		if text != "true" && text != "false" {
			return "", errors.New("is neither true nor false")
		}
	case Empty:
		if text != "" {
			return "", errors.New("is given to a leaf of type empty")
		}
	case Enumeration:
		if _, ok := t.labels[text]; !ok {
			return "", errors.New("is not one of " + t.labelNames())
		}
	case Bits:
		return t.parseBits(text)
	case Binary:
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil || lit.strictJSON() && strings.ContainsAny(text, "\r\n") {
			return "", errors.New("is not base64")
		}
		return base64.StdEncoding.EncodeToString(data), t.checkLength(len(data))
	case Identityref:
		return t.parseIdentity(leaf, lit)
	case InstanceIdentifier:
		path, err := leaf.ParseInstance(lit)
		return path.InstanceIdentifier(nil), err
	default:
		return t.parseNumeric(lit)
	}
	return text, nil
}

func explained(problem, message string) error {
	if message != "" {
		problem += " (" + strings.Join(strings.Fields(message), " ") + ")"
	}
	return errors.New(problem)
}

func (t *Type) parseNumeric(lit Literal) (string, error) {
	text := strings.Trim(lit.Text, " \t\r\n")
	if lit.Form == Numeric {
		text = withoutExponent(text)
	} else if lit.inModule && t.Base != Decimal64 {
		text = fromModuleNotation(text)
	}
	n, err := parseNumber(text, t.FractionDigits)
	if errors.Is(err, errOverflow) || err == nil && !t.Range.covers(n, n) {
		return "", explained("is outside the range "+t.Range.String(), t.Range.message)
	}
	if err != nil {
		return "", err
	}
	return n.format(t.FractionDigits), nil
}

func (t *Type) checkLength(length int) error {
	if n := (number{magnitude: uint64(length)}); !t.Range.covers(n, n) {
		return explained(fmt.Sprintf("has length %d, outside %s", length, t.Range), t.Range.message)
	}
	return nil
}

func (t *Type) parseString(text string) (string, error) {
	if err := t.checkString(text); err != nil {
		return "", err
	}
	if t.normalize == nil {
		return text, nil
	}
	normal, err := t.normalize(text)
	// A derived type's pattern may rule the canonical spelling out.
	if err == nil && normal != text && t.checkString(normal) == nil {
		return normal, nil
	}
	return text, err
}

func (t *Type) checkString(text string) error {
	length := 0
	for i, r := range text {
		// RFC 7950 section 9.4 rules out control characters and noncharacters.
		control := r < ' ' && r != '\t' && r != '\n' && r != '\r'
		if control || r&0xfffe == 0xfffe || 0xfdd0 <= r && r <= 0xfdef || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return fmt.Errorf("holds a character that YANG does not allow, at position %d", length+1)
		}
		length++
	}
	if err := t.checkLength(length); err != nil {
		return err
	}
	for i := range t.Patterns {
		if p := &t.Patterns[i]; p.matcher.MatchString(text) == p.Inverted {
			return patternError{p}
		}
	}
	return nil
}

type patternError struct{ *Pattern }

func (e patternError) Error() string {
	verb := "does not match the pattern"
	if e.Inverted {
		verb = "matches the forbidden pattern"
	}
	const longest = 100
	text := e.Text
	if len(text) > longest {
		text = fmt.Sprintf("%.*s...", longest, text)
	}
	return explained(verb+" '"+text+"'", e.message).Error()
}

func (t *Type) parseBits(text string) (string, error) {
	names := strings.Fields(text)
	for _, name := range names {
		if _, ok := t.labels[name]; !ok {
			return "", errors.New("holds a bit that is not one of " + t.labelNames())
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(t.labels[a], t.labels[b]) })
	if count := len(names); len(slices.Compact(names)) < count {
		return "", errors.New("names a bit twice")
	}
	return strings.Join(names, " "), nil
}

func (t *Type) labelNames() string {
	const most = 12
	var names []string
	for _, label := range t.Labels[:min(len(t.Labels), most)] {
		names = append(names, label.Name)
	}
	if len(t.Labels) > most {
		names = append(names, fmt.Sprintf("and %d more", len(t.Labels)-most))
	}
	return strings.Join(names, ", ")
}

// Verbatim reports whether every value of the type has only one spelling.
func (t *Type) Verbatim() bool {
	return t.Base == String && t.normalize == nil || t.Base == Boolean || t.Base == Enumeration || t.Base == Empty
}
