package api

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// Rules returns a field's schema rules, or nil.
func Rules(f protoreflect.FieldDescriptor) *validate.FieldRules {
	return proto.GetExtension(f.Options(), validate.E_Field).(*validate.FieldRules)
}

// References returns the objects of the same tenant that an object names, in its spec or its status.
func References(key Key, obj Object) []Key {
	var keys []Key
	walk(obj.ProtoReflect(), nil, func(m protoreflect.Message, _ []string) {
		if blob, ok := m.Interface().(*v1alpha1.ConfigBlob); ok {
			for _, ref := range blob.SecretKeyRefs() {
				keys = append(keys, key.Sibling("secret", ref.Name))
			}
		}
		for _, ref := range fieldsOf(m.Descriptor()).references {
			if name := m.Get(ref.field).String(); name != "" {
				keys = append(keys, key.Sibling(ref.kind, name))
			}
		}
	})
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}

// walk visits a message and every message inside it. The path is valid during the visit only.
func walk(m protoreflect.Message, path []string, visit func(protoreflect.Message, []string)) {
	visit(m, path)
	for _, f := range fieldsOf(m.Descriptor()).messages {
		if !m.Has(f) {
			continue
		}
		switch v, at := m.Get(f), append(path, f.JSONName()); {
		case f.IsMap():
			v.Map().Range(func(k protoreflect.MapKey, v protoreflect.Value) bool {
				walk(v.Message(), append(at, k.String()), visit)
				return true
			})
		case f.IsList():
			for i := range v.List().Len() {
				walk(v.List().Get(i).Message(), append(at, strconv.Itoa(i)), visit)
			}
		default:
			walk(v.Message(), at, visit)
		}
	}
}

// notableFields are those of one message type that walks look at.
type notableFields struct {
	messages, enumerated []protoreflect.FieldDescriptor
	references           []reference
}

type reference struct {
	field protoreflect.FieldDescriptor
	kind  string
}

var notable sync.Map // protoreflect.MessageDescriptor to *notableFields

func fieldsOf(m protoreflect.MessageDescriptor) *notableFields {
	if n, ok := notable.Load(m); ok {
		return n.(*notableFields)
	}
	n := &notableFields{}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if f.Message() != nil && (!f.IsMap() || f.MapValue().Message() != nil) {
			n.messages = append(n.messages, f)
		}
		if len(Rules(f).GetString().GetIn()) > 0 {
			n.enumerated = append(n.enumerated, f)
		}
		if kind := proto.GetExtension(f.Options(), v1alpha1.E_RefersTo).(string); kind != "" {
			n.references = append(n.references, reference{f, strings.ToLower(kind)})
		}
	}
	notable.Store(m, n)
	return n
}
