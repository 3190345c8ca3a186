package api

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// unknownFields says what a decoder does with a field that the schema lacks.
type unknownFields int

const (
	refuseUnknown unknownFields = iota
	// refuseNearMisses is for Kubernetes' kinds, of which the schema has only a part.
	refuseNearMisses
	dropUnknown
)

// kubernetesMeta are the fields of metadata that kubectl prints and Keelson has no use for.
var kubernetesMeta = []string{
	"resourceVersion", "managedFields", "finalizers", "ownerReferences", "generateName", "selfLink", "deletionGracePeriodSeconds",
}

// decoder fills a message from JSON. Unlike protojson it goes on after a fault, knows the path of
// each, and never quotes the values of a Secret.
type decoder struct {
	*jsontext.Decoder
	unknown    unknownFields
	skipStatus bool
	secret     bool
	path       []string
	faults     Invalid
	broken     bool
}

func (d *decoder) decode(data []byte, obj Object) Invalid {
	d.Decoder = jsontext.NewDecoder(bytes.NewBuffer(data))
	d.message(obj.ProtoReflect())
	if !d.broken && len(bytes.TrimSpace(d.UnreadBuffer())) > 0 {
		d.fault("there is more text after the object; send one object in each message")
	}
	return d.faults
}

func (d *decoder) fault(format string, args ...any) {
	if !d.broken {
		d.faults.add(slices.Clone(d.path), format, args...)
	}
}

func (d *decoder) check(err error) bool {
	if err != nil {
		d.fault("not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
		d.broken = true
	}
	return !d.broken
}

func (d *decoder) token() (jsontext.Token, bool) {
	token, err := d.ReadToken()
	return token, d.check(err)
}

// each calls read for every member of the next object or array, with the path leading to it.
// A null member counts as absent from an object.
func (d *decoder) each(open, end jsontext.Kind, want string, read func(name string)) {
	if d.PeekKind() != open {
		d.wrongType(want)
		return
	}
	d.token()
	for i := 0; !d.broken && d.PeekKind() != end; i++ {
		var name string
		if open == '[' {
			name = strconv.Itoa(i)
		} else if token, ok := d.token(); ok {
			name = token.String()
		}
		d.path = append(d.path, name)
		if open == '{' && d.PeekKind() == 'n' {
			d.token()
		} else {
			read(name)
		}
		d.path = d.path[:len(d.path)-1]
	}
	d.token()
}

func (d *decoder) message(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	d.each('{', '}', "an object", func(name string) {
		switch f := fields.ByJSONName(name); {
		case d.skipStatus && name == "status" && len(d.path) == 1:
			d.check(d.SkipValue())
		case f == nil:
			d.unknownField(m.Descriptor(), name)
			d.check(d.SkipValue())
		case f.IsMap():
			entries := m.Mutable(f).Map()
			d.each('{', '}', "an object", func(key string) {
				if v := d.value(f.MapValue(), entries.NewValue); v.IsValid() {
					entries.Set(protoreflect.ValueOfString(key).MapKey(), v)
				}
			})
		case f.IsList():
			list := m.Mutable(f).List()
			d.each('[', ']', "a list", func(string) {
				if v := d.value(f, list.NewElement); v.IsValid() {
					list.Append(v)
				}
			})
		default:
			if v := d.value(f, func() protoreflect.Value { return m.NewField(f) }); v.IsValid() {
				m.Set(f, v)
			}
		}
	})
}

func (d *decoder) unknownField(m protoreflect.MessageDescriptor, name string) {
	if d.unknown == dropUnknown || (m.Name() == "ObjectMeta" && slices.Contains(kubernetesMeta, name)) {
		return
	}
	known := jsonNames(m)
	if d.unknown == refuseNearMisses {
		if near := nearest(name, known, len(name)/5); near != "" {
			d.fault("unknown field%s", hint(near))
		}
	} else if near := DidYouMean(name, known); near != "" {
		d.fault("unknown field%s", near)
	} else if parent := childHolding(m, name); parent != "" {
		d.fault("unknown field; did you mean to put it under %q?", parent)
	} else {
		d.fault("unknown field; the fields here are %s", strings.Join(known, ", "))
	}
}

func jsonNames(m protoreflect.MessageDescriptor) []string {
	names := make([]string, m.Fields().Len())
	for i := range names {
		names[i] = m.Fields().Get(i).JSONName()
	}
	return names
}

// childHolding finds where a field belongs that was indented too little.
func childHolding(m protoreflect.MessageDescriptor, name string) string {
	for i := range m.Fields().Len() {
		if f := m.Fields().Get(i); f.Message() != nil && !f.IsMap() && f.Message().Fields().ByJSONName(name) != nil {
			return f.JSONName()
		}
	}
	return ""
}

// value returns an invalid Value after a fault.
func (d *decoder) value(f protoreflect.FieldDescriptor, fresh func() protoreflect.Value) protoreflect.Value {
	switch f.Kind() {
	case protoreflect.MessageKind:
		if f.Message().FullName() == "google.protobuf.Timestamp" {
			return d.scalar(`"`, "a time such as 2027-01-02T15:04:05Z", parseTime)
		}
		if f.Message().FullName() == RawJSONName {
			return d.raw()
		}
		v := fresh()
		d.message(v.Message())
		return v
	case protoreflect.StringKind:
		return d.scalar(`"`, "text", func(s string) (protoreflect.Value, bool) { return protoreflect.ValueOfString(s), true })
	case protoreflect.BytesKind:
		return d.scalar(`"`, "base64", parseBytes)
	case protoreflect.BoolKind:
		return d.scalar(`tf"`, "true or false", parseBool)
	case protoreflect.Int32Kind:
		return d.scalar("0", "a whole number below 2147483648", parseInt32)
	case protoreflect.Int64Kind:
		return d.scalar("0", "a whole number of at most 64 bits", parseInt64)
	case protoreflect.DoubleKind:
		return d.scalar("0", "a number", parseDouble)
	}
	panic(fmt.Sprintf("api: %s has the type %s, which the decoder does not read", f.FullName(), f.Kind()))
}

func (d *decoder) raw() protoreflect.Value {
	value, err := d.ReadValue()
	if value = value.Clone(); !d.check(err) || !d.check(value.Compact()) {
		return protoreflect.Value{}
	}
	return protoreflect.ValueOfMessage((&v1alpha1.RawJSON{Text: string(value)}).ProtoReflect())
}

func (d *decoder) scalar(kinds, want string, parse func(string) (protoreflect.Value, bool)) protoreflect.Value {
	if strings.IndexByte(kinds, byte(d.PeekKind())) < 0 {
		d.wrongType(want)
	} else if token, ok := d.token(); ok {
		if v, ok := parse(token.String()); ok {
			return v
		}
		d.fault("must be %s%s", want, d.instead(fmt.Sprintf("%.100q", token.String())))
	}
	return protoreflect.Value{}
}

var (
	plainNumber = regexp.MustCompile(`^"-?[0-9.]+"$`)
	leadingZero = regexp.MustCompile(`^"-?0[0-9]`)
)

func (d *decoder) wrongType(want string) {
	value, err := d.ReadValue()
	if !d.check(err) {
		return
	}
	got, advice := fmt.Sprintf("%.100s", value), ""
	switch kind := value.Kind(); {
	case kind == '{':
		got = "an object"
	case kind == '[':
		got = "a list"
	case want == "text" && kind != 'n':
		advice = "; put it in quotes"
	case strings.Contains(want, "number") && leadingZero.Match(value):
		advice = "; a leading zero may or may not mean octal, so leave it out"
	case strings.Contains(want, "number") && plainNumber.Match(value):
		advice = "; leave out the quotes"
	}
	d.fault("must be %s%s%s", want, d.instead(got), advice)
}

func (d *decoder) instead(got string) string {
	if d.secret {
		return ""
	}
	return ", not " + got
}

func parseTime(s string) (protoreflect.Value, bool) {
	t, err := time.Parse(time.RFC3339Nano, s)
	stamp := timestamppb.New(t)
	return protoreflect.ValueOfMessage(stamp.ProtoReflect()), err == nil && stamp.IsValid()
}

func parseBytes(s string) (protoreflect.Value, bool) {
	b, err := base64.StdEncoding.DecodeString(s)
	return protoreflect.ValueOfBytes(b), err == nil
}

// parseBool also takes the words that kubectl's YAML reads as true and false.
func parseBool(s string) (protoreflect.Value, bool) {
	i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(s))
	return protoreflect.ValueOfBool(i < 3), i >= 0
}

func parseInt32(s string) (protoreflect.Value, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return protoreflect.ValueOfInt32(int32(f)), err == nil && f == math.Trunc(f) && math.Abs(f) <= math.MaxInt32
}

func parseInt64(s string) (protoreflect.Value, bool) {
	n, err := strconv.ParseInt(s, 10, 64)
	return protoreflect.ValueOfInt64(n), err == nil
}

func parseDouble(s string) (protoreflect.Value, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return protoreflect.ValueOfFloat64(f), err == nil
}
