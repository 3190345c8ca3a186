package api_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/api"
)

// fill gives every field of a message a value.
func fill(m protoreflect.Message) {
	value := func(f protoreflect.FieldDescriptor, v protoreflect.Value) protoreflect.Value {
		switch f.Kind() {
		case protoreflect.MessageKind:
			if f.Message().FullName() == api.RawJSONName {
				v.Message().Set(f.Message().Fields().Get(0), protoreflect.ValueOfString(`{"a":[1]}`))
			} else if f.Message().FullName() != "google.protobuf.Timestamp" {
				fill(v.Message())
			}
			return v
		case protoreflect.StringKind:
			return protoreflect.ValueOfString("<text>")
		case protoreflect.BoolKind:
			return protoreflect.ValueOfBool(true)
		case protoreflect.BytesKind:
			return protoreflect.ValueOfBytes([]byte{255})
		case protoreflect.Int64Kind:
			return protoreflect.ValueOfInt64(1<<53 + 1)
		case protoreflect.DoubleKind:
			return protoreflect.ValueOfFloat64(0.5)
		}
		return protoreflect.ValueOfInt32(7)
	}
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case f.IsMap():
			m.Mutable(f).Map().Set(protoreflect.ValueOfString("key").MapKey(), value(f.MapValue(), m.Mutable(f).Map().NewValue()))
		case f.IsList():
			m.Mutable(f).List().Append(value(f, m.Mutable(f).List().NewElement()))
		default:
			m.Set(f, value(f, m.NewField(f)))
		}
	}
}

func TestEveryFieldOfEveryKindReadsBack(t *testing.T) {
	for _, kind := range api.Kinds() {
		obj := kind.New()
		fill(obj.ProtoReflect())
		data, err := api.Marshal(obj)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := kind.Unmarshal(data); err != nil || !proto.Equal(back, obj) {
			t.Errorf("%s came back as %v, %v", data, back, err)
		}
	}
}

// everyField returns JSON with each field that a Kubernetes type has, set to a value that is passed over or fits.
func everyField(t reflect.Type, depth int) any {
	switch {
	case t.Kind() == reflect.Pointer:
		return everyField(t.Elem(), depth)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return []any{everyField(t.Elem(), depth)}
	case t.Name() == "Time":
		return "2027-01-02T00:00:00Z"
	case t.Kind() == reflect.Struct && depth > 0:
		fields := map[string]any{}
		for f := range t.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
				fields[name] = everyField(f.Type, depth-1)
			}
		}
		return fields
	}
	return reflect.Zero(t).Interface()
}

func TestAMisspeltFieldOfAFactIsRefusedAndNoRealOneIs(t *testing.T) {
	for token, typ := range map[string]reflect.Type{"node": reflect.TypeFor[corev1.Node](), "pod": reflect.TypeFor[corev1.Pod]()} {
		data, _ := json.Marshal(everyField(typ, 3))
		if _, err := api.KindByToken(token).ParseJSON(data); err != nil {
			t.Errorf("%s: %v", token, err)
		}
	}
	if _, err := api.KindByToken("node").ParseJSON([]byte(`{"spec":{"providerId":"a"}}`)); err == nil || !strings.Contains(err.Error(), `"providerID"`) {
		t.Errorf("got %v", err)
	}
}

func TestChildrensNamesAreValidAndNeverCollide(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", strings.Repeat("a.", 110), strings.Repeat("a", 240)}).Draw(t, "head") + rapid.StringMatching(`[ab]([.-][ab]){0,2}`).Draw(t, "tail")
	})
	type origin struct{ kind, name, slot string }
	parent := rapid.Custom(func(t *rapid.T) origin {
		return origin{rapid.SampledFrom([]string{"floatingippool", "nodednsrecordset"}).Draw(t, "kind"), name.Draw(t, "name"), rapid.OneOf(rapid.Just(""), name).Draw(t, "slot")}
	})
	rapid.Check(t, func(t *rapid.T) {
		seen := map[api.Key]origin{}
		for _, p := range rapid.SliceOfN(parent, 30, 30).Draw(t, "parents") {
			child := api.Key{Kind: p.kind, Cluster: "c", Namespace: "n", Name: p.name}.Child("dnsrecord", p.slot)
			if other, taken := seen[child]; (taken && other != p) || child.Check() != nil || !child.IsChild() {
				t.Fatalf("%v has the child %s (%v), as has %v", p, child.Name, child.Check(), other)
			}
			seen[child] = p
		}
	})
}
