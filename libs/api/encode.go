package api

import (
	"bytes"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// RawJSONName is the message that manifests write as the JSON value that it holds.
const RawJSONName = "keelson.v1alpha1.RawJSON"

var exactTypes sync.Map // protoreflect.MessageDescriptor to bool

// holdsExact reports whether a message can hold an int64 or raw JSON, both of which protojson would quote.
func holdsExact(m protoreflect.MessageDescriptor) bool {
	known, ok := exactTypes.Load(m)
	if !ok {
		known = reachesExact(m, map[protoreflect.FullName]bool{"google.protobuf.Timestamp": true})
		exactTypes.Store(m, known)
	}
	return known.(bool)
}

func reachesExact(m protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) bool {
	if m == nil || seen[m.FullName()] {
		return false
	}
	seen[m.FullName()] = true
	for i := range m.Fields().Len() {
		if f := m.Fields().Get(i); f.Kind() == protoreflect.Int64Kind || reachesExact(f.Message(), seen) {
			return true
		}
	}
	return m.FullName() == RawJSONName
}

// encoder writes the messages that protojson cannot, and leaves the others inside them to it.
type encoder struct {
	out *jsontext.Encoder
	err error
}

func marshalExact(m protoreflect.Message) ([]byte, error) {
	var buffer bytes.Buffer
	e := encoder{out: jsontext.NewEncoder(&buffer)}
	e.message(m)
	return bytes.TrimSpace(buffer.Bytes()), e.err
}

func (e *encoder) token(t jsontext.Token) {
	if e.err == nil {
		e.err = e.out.WriteToken(t)
	}
}

func (e *encoder) raw(text []byte, err error) {
	if e.err = errors.Join(e.err, err); e.err == nil {
		e.err = e.out.WriteValue(text)
	}
}

func (e *encoder) message(m protoreflect.Message) {
	if raw, ok := m.Interface().(*v1alpha1.RawJSON); ok {
		e.raw([]byte(raw.GetText()), nil)
		return
	} else if !holdsExact(m.Descriptor()) {
		e.raw(protojson.Marshal(m.Interface()))
		return
	}
	e.token(jsontext.BeginObject)
	for i := range m.Descriptor().Fields().Len() {
		if f := m.Descriptor().Fields().Get(i); m.Has(f) {
			e.token(jsontext.String(f.JSONName()))
			e.field(f, m.Get(f))
		}
	}
	e.token(jsontext.EndObject)
}

func (e *encoder) field(f protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch {
	case f.IsMap():
		entries := map[string]protoreflect.Value{}
		for key, value := range v.Map().Range {
			entries[key.String()] = value
		}
		e.token(jsontext.BeginObject)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			e.token(jsontext.String(key))
			e.value(f.MapValue(), entries[key])
		}
		e.token(jsontext.EndObject)
	case f.IsList():
		e.token(jsontext.BeginArray)
		for i := range v.List().Len() {
			e.value(f, v.List().Get(i))
		}
		e.token(jsontext.EndArray)
	default:
		e.value(f, v)
	}
}

func (e *encoder) value(f protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch f.Kind() {
	case protoreflect.MessageKind:
		e.message(v.Message())
	case protoreflect.StringKind:
		e.token(jsontext.String(v.String()))
	case protoreflect.BytesKind:
		e.token(jsontext.String(base64.StdEncoding.EncodeToString(v.Bytes())))
	case protoreflect.BoolKind:
		e.token(jsontext.Bool(v.Bool()))
	case protoreflect.DoubleKind:
		e.token(jsontext.Float(v.Float()))
	default:
		e.token(jsontext.Int(v.Int()))
	}
}
