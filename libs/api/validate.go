package api

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// maxFaults bounds how many faults of one object are reported.
const maxFaults = 20

// Invalid lists the faults of one object.
type Invalid []v1alpha1.Violation

// Error returns the faults on one line.
func (e Invalid) Error() string {
	lines := make([]string, len(e))
	for i, v := range e {
		lines[i] = v.String()
	}
	return strings.Join(lines, "; ")
}

func (e *Invalid) add(path []string, format string, args ...any) {
	if len(*e) < maxFaults {
		*e = append(*e, v1alpha1.Violation{Path: path, Cause: fmt.Sprintf(format, args...)})
	}
}

func (e Invalid) orNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// Validate checks an object that is to be stored under a key. It fills in a missing name and
// namespace, and mends the letter case of enumerated values. An error is an Invalid.
func Validate(key Key, obj Object) error {
	Stamp(obj)
	if KindOf(obj).Class != Facts {
		obj.GetMetadata().OwnerReferences = nil
	}
	faults := checkIdentity(key, obj.GetMetadata())
	// The case is mended on the way, so this goes before the schema's rules.
	walk(obj.ProtoReflect(), nil, func(m protoreflect.Message, path []string) {
		if f := mendCase(m); f != nil && KindOf(obj).Class == Facts {
			faults.add(slices.Concat(path, []string{f.JSONName()}), "%s", notOneOf(f, m.Get(f).String()))
		}
		if len(m.GetUnknown()) > 0 && KindOf(obj).Class == Intents {
			faults.add(slices.Clone(path), "has fields that this version of Keelson does not know")
		}
		if checker, ok := m.Interface().(v1alpha1.Checker); ok {
			for _, v := range checker.Check() {
				faults.add(slices.Concat(path, v.Path), "%s", v.Cause)
			}
		}
	})
	// Facts have no schema rules but their enumerations, which may be left out.
	if KindOf(obj).Class == Intents {
		faults = append(faults, checkSchema(obj)...)
	}
	return faults.orNil()
}

func checkIdentity(key Key, meta *v1alpha1.ObjectMeta) (faults Invalid) {
	if err := key.Check(); err != nil {
		faults.add([]string{"metadata", "name"}, "%v", err)
		if checkName(key.Name) == nil {
			faults[0].Path[1] = "namespace"
		}
	}
	if name := meta.GetName(); name != "" && name != key.Name {
		faults.add([]string{"metadata", "name"}, "is %.300q, but the subject says %q", name, key.Name)
	}
	if ns := meta.GetNamespace(); ns != "" && ns != key.Namespace && key.Namespace != "" {
		faults.add([]string{"metadata", "namespace"}, "is %.100q, but the subject says %q", ns, key.Namespace)
	}
	meta.Name, meta.Namespace = key.Name, key.Namespace
	return faults
}

func checkSchema(obj Object) (faults Invalid) {
	var broken *protovalidate.ValidationError
	if err := protovalidate.Validate(obj); err != nil && !errors.As(err, &broken) {
		faults.add(nil, "%v", err)
	}
	if broken == nil {
		return faults
	}
	for _, v := range broken.Violations {
		cause := strings.TrimPrefix(v.Proto.GetMessage(), "value ")
		if v.Proto.GetRuleId() == "string.in" {
			cause = notOneOf(v.FieldDescriptor, v.FieldValue.String())
		}
		faults.add(jsonPath(obj.ProtoReflect().Descriptor(), v.Proto.GetField()), "%s", cause)
	}
	return faults
}

func jsonPath(m protoreflect.MessageDescriptor, path *validate.FieldPath) (steps []string) {
	for _, element := range path.GetElements() {
		f := m.Fields().ByNumber(protoreflect.FieldNumber(element.GetFieldNumber()))
		steps = append(steps, f.JSONName())
		if m = f.Message(); element.HasIndex() {
			steps = append(steps, strconv.FormatUint(element.GetIndex(), 10))
		} else if element.HasStringKey() {
			steps, m = append(steps, element.GetStringKey()), f.MapValue().Message()
		}
	}
	return steps
}

func notOneOf(f protoreflect.FieldDescriptor, got string) string {
	allowed := Rules(f).GetString().GetIn()
	return fmt.Sprintf("%.100q is not one of %s%s", got, strings.Join(allowed, ", "), DidYouMean(got, allowed))
}

// mendCase returns an enumerated field whose value is none of its own in any case, or nil.
func mendCase(m protoreflect.Message) (wrong protoreflect.FieldDescriptor) {
	for _, f := range fieldsOf(m.Descriptor()).enumerated {
		got, allowed := m.Get(f).String(), Rules(f).GetString().GetIn()
		if i := slices.IndexFunc(allowed, func(value string) bool { return strings.EqualFold(got, value) }); i >= 0 {
			m.Set(f, protoreflect.ValueOfString(allowed[i]))
		} else if got != "" {
			wrong = f
		}
	}
	if c, ok := m.Interface().(*v1alpha1.Condition); ok && strings.EqualFold(c.GetType(), Ready) {
		c.Type = Ready
	}
	return wrong
}
