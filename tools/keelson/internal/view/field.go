// Package view prints objects for people and for programs.
package view

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api"
)

// At returns the values at a path such as .status.state: none, one, or those of a list. A dot
// inside a map's key is written \.
func At(obj api.Object, path string) []string {
	steps := strings.Split(strings.ReplaceAll(strings.TrimPrefix(path, "."), `\.`, "\x00"), ".")
	return at(obj.ProtoReflect(), steps)
}

func at(m protoreflect.Message, steps []string) (values []string) {
	f := m.Descriptor().Fields().ByJSONName(steps[0])
	if f == nil || !m.Has(f) {
		return nil
	}
	descend := func(f protoreflect.FieldDescriptor, v protoreflect.Value, rest []string) []string {
		switch {
		case f.Message() != nil && len(rest) > 0:
			return at(v.Message(), rest)
		case len(rest) > 0:
			return nil
		case f.Message() != nil:
			data, _ := api.Marshal(v.Message().Interface())
			return []string{strings.Trim(string(data), `"`)}
		}
		return []string{v.String()}
	}
	switch v := m.Get(f); {
	case f.IsList():
		for i := range v.List().Len() {
			values = append(values, descend(f, v.List().Get(i), steps[1:])...)
		}
	case f.IsMap() && len(steps) == 1:
		v.Map().Range(func(k protoreflect.MapKey, _ protoreflect.Value) bool {
			values = append(values, k.String())
			return true
		})
		slices.Sort(values)
	case f.IsMap():
		if entry := v.Map().Get(protoreflect.ValueOfString(strings.ReplaceAll(steps[1], "\x00", ".")).MapKey()); entry.IsValid() {
			values = descend(f.MapValue(), entry, steps[2:])
		}
	default:
		values = descend(f, v, steps[1:])
	}
	return values
}

// Plain keeps a user's or provider's text from moving the cursor or breaking a table.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// Age says how long ago something was, as kubectl does.
func Age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", int(max(d, 0).Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}
