package schema_test

import (
	"reflect"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/schema"
)

func TestCanonicalValues(t *testing.T) {
	s := yangtest.Lab(t).Schema
	for _, c := range []struct {
		leaf, text string
		form       schema.Form
		want       string
	}{
		{"i8", "-0", schema.Numeric, "0"},
		{"i8", "1.2e2", schema.Numeric, "120"},
		{"i8", "-129", schema.Numeric, "is outside the range -128..127"},
		{"i8", "1.5", schema.Numeric, "is not an integer"},
		{"i8", "5", schema.Quoted, "must be a number without quotes, as its type is int8"},
		{"i32", "4", schema.Numeric, "is outside the range -2147483648..-5 | 0 | 5..2147483647"},
		{"i64", "-9223372036854775808", schema.Quoted, "-9223372036854775808"},
		{"u64", "+018446744073709551615", schema.Quoted, "18446744073709551615"},
		{"u64", "18446744073709551616", schema.Quoted, "is outside the range 0..18446744073709551615"},
		{"u64", "5", schema.Numeric, "must be a quoted string, as its type is uint64"},
		{"money", "92233720368547758.07", schema.Quoted, "92233720368547758.07"},
		{"money", "-00.50", schema.Quoted, "-0.5"},
		{"money", "3", schema.Quoted, "3.0"},
		{"money", "0.001", schema.Quoted, "has more than 2 fraction digits"},
		{"fine", "0.000000000000000001", schema.Quoted, "0.000000000000000001"},
		{"rights", " run read  write", schema.Quoted, "write read run"},
		{"rights", "run run", schema.Quoted, "names a bit twice"},
		{"colour", "red", schema.Quoted, "is not one of green, blue"},
		{"blob", "AQIDBAU=", schema.Quoted, "has length 5, outside 1..4"},
		{"blob", "AQ\nID", schema.Untyped, "AQID"},
		{"blob", "AQ\nID", schema.Quoted, "is not base64"},
		{"text", "a\x00", schema.Quoted, "holds a character that YANG does not allow, at position 2"},
		{"text", "\xff", schema.Untyped, "holds a character that YANG does not allow, at position 1"},
	} {
		v, err := node(t, s, "values/"+c.leaf).Parse(schema.Literal{Text: c.text, Form: c.form})
		if err != nil {
			v.Text = err.Error()
		}
		if v.Text != c.want {
			t.Errorf("%s %q gave %q, want %q", c.leaf, c.text, v.Text, c.want)
		}
	}
}

func TestDefaultsInHexadecimalAndOctal(t *testing.T) {
	s := yangtest.Load(t, yangtest.Module("leaf-list a { type int8; default -0x10; default 010; }")).Schema
	if d := node(t, s, "a").Defaults; d[0].Text != "-16" || d[1].Text != "8" {
		t.Error(d)
	}
}

func TestStandardTypedefsHaveCanonicalForms(t *testing.T) {
	files := yangtest.Module("import ietf-inet-types { prefix i; } leaf a { type i:ipv6-address; } leaf p { type i:ipv4-prefix; }")
	files["i.yang"] = file("ietf-inet-types", "typedef ipv6-address { type string; } typedef ipv4-prefix { type string; }")
	s := yangtest.Load(t, files).Schema
	for _, c := range [][3]string{{"a", "2001:DB8:0:0::01", "2001:db8::1"}, {"p", "10.1.2.3/8", "10.0.0.0/8"}} {
		if v, err := node(t, s, c[0]).Parse(schema.Literal{Text: c[1]}); err != nil || v.Text != c[2] {
			t.Errorf("%s gave %q, %v", c[1], v.Text, err)
		}
	}
}

func TestPaths(t *testing.T) {
	s := yangtest.Lab(t).Schema
	for text, want := range map[string]string{
		"":                   "/",
		"port[name='a']/":    "/lab:port[name=a]",
		"/port[name=a]/unit": "/lab:port[name=a]/unit",
		"/port[name=a]/unit[index=01][kind=coax]/size": "/lab:port[name=a]/unit[kind=lab-vendor:coax][index=1]/size",
		"/port[name=a]/optics":                         "/lab:port[name=a]/lab-vendor:optics",
		"/port/speed":                                  "list port needs its keys",
		"/port[name=a]/unit[index=1]":                  "needs its key kind",
		"/port[speed=1]":                               `has no key "speed"`,
		"/port[name=xa]":                               "matches the forbidden pattern",
		"/port[name=a":                                 "missing ]",
		"/port[name=a]/counters":                       "state data",
		"/system/nope":                                 `under /lab:system: "nope" is not in the schema`,
	} {
		path, err := s.ParsePath(text)
		if err != nil && (want[0] == '/' || !strings.Contains(err.Error(), want)) || err == nil && path.String() != want {
			t.Errorf("%q gave %s, %v, want %s", text, path, err, want)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	s := yangtest.Load(f, yangtest.Module(`list l { key "a b"; leaf a { type string; } leaf b { type int8; } leaf-list i { type instance-identifier; } }`)).Schema
	f.Add(`/m:l[a=\'x/y\]][b='01']/i`)
	f.Add(`/m:l[a="'"][b=1]/i[.='/m:l[a="x"][b="2"]']`)
	reference := s.Root.Children[0].Children[2]
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := s.ParsePath(text); err == nil {
			again, err := s.ParsePath(path.String())
			if err != nil || !reflect.DeepEqual(path, again) {
				t.Errorf("%q is printed as %s, which reads as %s, %v", text, path, again, err)
			}
		}
		if v, err := reference.Parse(schema.Literal{Text: text}); err == nil {
			if again, err := reference.Parse(schema.Literal{Text: v.Text}); err != nil || again != v {
				t.Errorf("%q is canonically %q, which reads as %q, %v", text, v.Text, again.Text, err)
			}
		}
	})
}
