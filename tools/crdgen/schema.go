package main

import (
	"fmt"
	"slices"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api"
)

// schema is the part of OpenAPI that the CRDs use.
type schema struct {
	Description          string             `json:"description,omitempty"`
	Type                 string             `json:"type,omitempty"`
	Format               string             `json:"format,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	PreserveUnknown      bool               `json:"x-kubernetes-preserve-unknown-fields,omitempty"`

	Required  []string `json:"required,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Minimum   *float64 `json:"minimum,omitempty"`
	Maximum   *float64 `json:"maximum,omitempty"`
	MinLength uint64   `json:"minLength,omitempty"`
	MaxLength uint64   `json:"maxLength,omitempty"`
	MinItems  uint64   `json:"minItems,omitempty"`
	MaxItems  uint64   `json:"maxItems,omitempty"`
}

var scalars = map[protoreflect.Kind]schema{
	protoreflect.StringKind: {Type: "string"},
	protoreflect.BytesKind:  {Type: "string", Format: "byte"},
	protoreflect.BoolKind:   {Type: "boolean"},
	protoreflect.Int32Kind:  {Type: "integer", Format: "int32"},
	protoreflect.Int64Kind:  {Type: "integer", Format: "int64"},
	protoreflect.DoubleKind: {Type: "number"},
}

var wellKnown = map[protoreflect.FullName]schema{
	"google.protobuf.Timestamp": {Type: "string", Format: "date-time"},
	"google.protobuf.Struct":    {Type: "object", PreserveUnknown: true},
	api.RawJSONName:             {PreserveUnknown: true},
	"google.protobuf.Value":     {PreserveUnknown: true},
}

// walker describes the messages of one kind.
type walker struct {
	// lenient leaves the rules out. A status is a report, and the API server must take it as it is.
	lenient bool
	within  []protoreflect.FullName
}

func kindSchema(m protoreflect.MessageDescriptor) (*schema, error) {
	root, err := walker{}.message(m)
	if err != nil {
		return nil, err
	}
	// Kubernetes describes these itself, and allows no more to be said of metadata.
	root.Properties["apiVersion"], root.Properties["kind"] = &schema{Type: "string"}, &schema{Type: "string"}
	root.Properties["metadata"] = &schema{Type: "object"}
	return root, nil
}

func (w walker) message(m protoreflect.MessageDescriptor) (*schema, error) {
	if s, ok := wellKnown[m.FullName()]; ok {
		return &s, nil
	}
	s := &schema{Type: "object", Description: comment(m)}
	// A CRD cannot refer back to a part of itself.
	if s.PreserveUnknown = slices.Contains(w.within, m.FullName()); s.PreserveUnknown {
		return s, nil
	}
	s.Properties = map[string]*schema{}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		inner := walker{lenient: w.lenient || (len(w.within) == 0 && f.Name() == "status"), within: append(w.within, m.FullName())}
		property, err := inner.field(f)
		if err != nil {
			return nil, err
		}
		s.Properties[f.JSONName()] = property
		if !inner.lenient && api.Rules(f).GetRequired() {
			s.Required = append(s.Required, f.JSONName())
		}
	}
	return s, nil
}

func (w walker) field(f protoreflect.FieldDescriptor) (*schema, error) {
	element := f
	if f.IsMap() {
		element = f.MapValue()
	}
	s, err := w.value(element)
	if err != nil {
		return nil, err
	}
	if f.IsMap() {
		s = &schema{Type: "object", AdditionalProperties: s}
	} else if f.IsList() {
		s = &schema{Type: "array", Items: s}
	}
	if own := comment(f); own != "" {
		s.Description = own
	}
	if !w.lenient {
		s.restrict(api.Rules(f))
	}
	return s, nil
}

func (w walker) value(f protoreflect.FieldDescriptor) (*schema, error) {
	if f.Message() != nil {
		return w.message(f.Message())
	}
	if s, ok := scalars[f.Kind()]; ok {
		return &s, nil
	}
	return nil, fmt.Errorf("%s has the type %s; use string, bytes, bool, int32, int64, double or a message", f.FullName(), f.Kind())
}

// restrict adds the rules that OpenAPI can say. The service checks all of them again.
func (s *schema) restrict(rules *validate.FieldRules) {
	if rules == nil {
		return
	}
	s.Enum = slices.Clone(rules.GetString().GetIn())
	s.MinLength, s.MaxLength = rules.GetString().GetMinLen(), rules.GetString().GetMaxLen()
	s.MinItems, s.MaxItems = rules.GetRepeated().GetMinItems(), rules.GetRepeated().GetMaxItems()
	if r := rules.GetInt32(); r != nil {
		s.Minimum, s.Maximum = bound(r.HasGte(), r.GetGte()), bound(r.HasLte(), r.GetLte())
	} else if r := rules.GetDouble(); r != nil {
		s.Minimum, s.Maximum = bound(r.HasGte(), r.GetGte()), bound(r.HasLte(), r.GetLte())
	}
	if s.Items != nil {
		s.Items.restrict(rules.GetRepeated().GetItems())
	}
	if rules.GetRequired() && s.Type == "string" {
		s.MinLength = max(s.MinLength, 1)
	}
	// A zero that is written out means the same as a field that is left out.
	if rules.GetIgnore() == validate.Ignore_IGNORE_IF_ZERO_VALUE {
		s.MinLength, s.MinItems = 0, 0
		if s.Minimum != nil {
			*s.Minimum = min(*s.Minimum, 0)
		}
		if len(s.Enum) > 0 {
			s.Enum = append(s.Enum, "")
		}
	}
}

func bound[N int32 | float64](given bool, n N) *float64 {
	if !given {
		return nil
	}
	return new(float64(n))
}

func comment(d protoreflect.Descriptor) string {
	return strings.Join(strings.Fields(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments), " ")
}
