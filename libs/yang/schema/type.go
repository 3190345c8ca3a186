package schema

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"keelson.dev/keelson/libs/yang/pattern"
)

// Base is a built-in type.
type Base uint8

// The built-in types of RFC 7950 section 9, and the two forms in which anydata is kept.
const (
	Int8 Base = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Decimal64
	String
	Boolean
	Enumeration
	Bits
	Binary
	Empty
	Identityref
	InstanceIdentifier
	Leafref
	Union
	RawJSON
	RawXML
)

var baseNames = []string{
	"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "decimal64", "string", "boolean",
	"enumeration", "bits", "binary", "empty", "identityref", "instance-identifier", "leafref", "union", "JSON", "XML",
}

func (b Base) String() string { return baseNames[b] }

// Type is a built-in type with all the restrictions of the typedefs on the way to it.
type Type struct {
	Base Base
	// Typedefs names the typedefs that the type derives from, as module:name.
	Typedefs []string
	// Range bounds a number, or the length of a string or binary.
	Range          Range
	Patterns       []Pattern
	FractionDigits int
	// Labels holds the enums, or the bits in order of position.
	Labels []Label
	// Members holds a union's types, with nested unions flattened.
	Members []*Type
	// Path and Target are set for a leafref in configuration.
	Path            *Expr
	Target          *Node
	RequireInstance bool

	bases  []*Identity
	labels map[string]int
	// declared counts the labels, with those that features turn off.
	declared       int
	path, fallback *statement
	normalize      normalizer
}

// Pattern is a pattern restriction.
type Pattern struct {
	Text     string
	Inverted bool

	message string
	matcher *regexp.Regexp
}

// Label is an enum with its value, or a bit with its position.
type Label struct {
	Name  string
	Value int
}

// Label returns the enum or bit of that name.
func (t *Type) Label(name string) (Label, bool) {
	if i, ok := t.labels[name]; ok {
		return t.Labels[i], true
	}
	return Label{}, false
}

// Alternatives returns the members of a union, or else the type itself.
func (t *Type) Alternatives() []*Type {
	if t.Base == Union {
		return t.Members
	}
	return []*Type{t}
}

func (c *compiler) typedef(s *statement) *Type {
	if t := c.types[s]; t != nil {
		return t
	}
	defer c.enter(s)()
	t := *c.compileType(s.subs.first("type"))
	name := s.file.moduleOf("").Name + ":" + s.arg
	t.Typedefs = append(slices.Clip(t.Typedefs), name)
	t.fallback = cmp.Or(s.subs.first("default"), t.fallback)
	if normalize := normalizers[name]; normalize != nil {
		t.normalize = normalize
	}
	c.types[s] = &t
	return &t
}

func (c *compiler) compileType(s *statement) *Type {
	if t := c.types[s]; t != nil {
		return t
	}
	var t Type
	base := slices.Index(baseNames[:RawJSON], s.arg)
	if base >= 0 {
		t = c.builtin(Base(base), s)
	} else {
		t = *c.typedef(s.definition("typedef"))
	}
	for _, sub := range s.subs {
		c.restrict(&t, sub, base >= 0)
	}
	if keyword := defining[t.Base]; (keyword == "enum" || keyword == "bit") && s.subs.first(keyword) != nil {
		c.setLabels(&t, s, keyword, base >= 0)
	}
	c.types[s] = &t
	return &t
}

// defining holds the substatement that a built-in type cannot do without.
var defining = map[Base]string{
	Decimal64: "fraction-digits", Enumeration: "enum", Bits: "bit", Identityref: "base", Leafref: "path", Union: "type",
}

func (c *compiler) builtin(base Base, s *statement) Type {
	if keyword := defining[base]; keyword != "" && s.subs.first(keyword) == nil {
		s.refuse("type %s needs a %s statement", base, keyword)
	}
	t := Type{Base: base, RequireInstance: base == Leafref || base == InstanceIdentifier, bases: basesOf(s), path: s.subs.first("path")}
	if base == Decimal64 {
		t.FractionDigits = s.subs.first("fraction-digits").integer(1, 18)
	}
	t.Range = fullRange(base, t.FractionDigits)
	for member := range s.subs.all("type") {
		if t.Members = append(t.Members, c.compileType(member).Alternatives()...); len(t.Members) > MaxUnionMembers {
			s.refuse("the union has more than %d members", MaxUnionMembers)
		}
	}
	return t
}

func (c *compiler) restrict(t *Type, s *statement, builtin bool) {
	switch keyword := s.keyword; {
	case s.isExtension():
	case keyword == "range" && t.Base <= Decimal64, keyword == "length" && (t.Base == String || t.Base == Binary):
		t.Range = t.Range.narrowed(s, t.FractionDigits)
	case keyword == "pattern" && t.Base == String:
		t.Patterns = append(slices.Clip(t.Patterns), c.pattern(s))
	case keyword == "require-instance" && (t.Base == Leafref || t.Base == InstanceIdentifier):
		t.RequireInstance = s.arg == "true"
	case keyword == defining[t.Base] && (builtin || keyword == "enum" || keyword == "bit"):
	default:
		s.refuse("%s cannot restrict the type %s", keyword, s.parent.arg)
	}
}

func (c *compiler) pattern(s *statement) Pattern {
	matcher := c.patterns[s.arg]
	if matcher == nil {
		var err error
		if matcher, err = pattern.Compile(s.arg); err != nil {
			s.refuse("%w", err)
		}
		c.patterns[s.arg] = matcher
	}
	return Pattern{Text: s.arg, Inverted: s.subs.first("modifier") != nil, message: s.subs.arg("error-message"), matcher: matcher}
}

// setLabels defines a type's enums or bits, or narrows those that it inherits.
func (c *compiler) setLabels(t *Type, s *statement, keyword string, builtin bool) {
	numberKeyword, least, most := "value", int64(math.MinInt32), int64(math.MaxInt32)
	if keyword == "bit" {
		numberKeyword, least, most = "position", 0, math.MaxUint32
	}
	var labels []Label
	names, values, next := map[string]bool{}, map[int]bool{}, 0
	for sub := range s.subs.all(keyword) {
		label := Label{sub.arg, next}
		if inherited, ok := t.Label(sub.arg); ok {
			label = inherited
		} else if !builtin {
			// Absent from the base type, perhaps only through a feature.
			if len(t.Labels) == t.declared {
				sub.refuse("the type %s has no %s %q", s.arg, keyword, sub.arg)
			}
			continue
		} else if number := sub.subs.first(numberKeyword); number != nil {
			label.Value = number.integer(least, most)
		}
		if names[label.Name] || values[label.Value] {
			sub.refuse("%s %q repeats a name or %s", keyword, sub.arg, numberKeyword)
		}
		if len(values) == 0 || label.Value >= next {
			next = label.Value + 1
		}
		names[label.Name], values[label.Value] = true, true
		if c.supported(sub.subs) {
			labels = append(labels, label)
		}
	}
	slices.SortFunc(labels, func(a, b Label) int { return cmp.Compare(a.Value, b.Value) })
	t.Labels, t.labels, t.declared = labels, map[string]int{}, len(names)
	for i, label := range labels {
		t.labels[label.Name] = i
	}
}
