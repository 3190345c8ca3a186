package yang_test

import (
	"testing"
	"testing/fstest"

	"keelson.dev/keelson/libs/yang/internal/yangtest"
)

// A difference is a case where yanglint 2.1.30 gives the other verdict, with the text that we follow.
type difference struct {
	source, nodes, data string
	valid               bool
}

var differences = []difference{
	{
		"RFC 7950 7.6.1: a default is in use when any node of its case exists, even one in a nested choice",
		`leaf x { type empty; must "../d = 1"; } choice a { case b { leaf d { type int8; default 1; } choice e { leaf f { type empty; } } } }`,
		`"x":[null],"f":[null]`, true,
	},
	{
		"RFC 7950 7.21.5: the when of a node that an expression refers to is evaluated first",
		`container g { when "../on"; leaf d { type int8; default 1; } } leaf h { when "../g/d = 1"; type int8; default 1; }
		leaf on { type empty; } leaf x { type empty; must "not(../h)"; }`,
		`"x":[null]`, true,
	},
	{
		"RFC 7950 7.5.1: an empty container without presence is the same as none",
		`container e { when "false()"; }`, `"e":{}`, true,
	},
	{"RFC 7950 9.2.1: only a default may be hexadecimal", `leaf v { type uint64; }`, `"v":"0x10"`, false},
	{"RFC 7950 9.2.1: leading zeros do not make a value octal", `leaf v { type uint64; }`, `"v":"09"`, true},
	{"RFC 7950 9.3.1: a decimal begins with a digit", `leaf v { type decimal64 { fraction-digits 1; } }`, `"v":"-.1"`, false},
	{"RFC 7950 9.4.5: patterns are XML Schema's, whose \\w has no underscore", `leaf v { type string { pattern '\w'; } }`, `"v":"_"`, false},
	{"RFC 7950 9.4.5: patterns are XML Schema's, whose . is no carriage return", `leaf v { type string { pattern '.'; } }`, `"v":"\r"`, false},
	{"RFC 7950 9.4.5: patterns are XML Schema's, which subtract classes", `leaf v { type string { pattern '[a-z-[b]]'; } }`, `"v":"a"`, true},
	{
		"RFC 7950 10.2.1: re-match returns true or false, so a stray ], as SR Linux has one, is taken literally",
		`leaf v { type string; must "re-match(., 'a|[0-9]]')"; }`, `"v":"a"`, true,
	},
	{"RFC 7950 6.4: XPath 1.0 makes NaN of an absent node", `leaf a { type int8; } leaf v { type int8; must ". > ../a - 1"; }`, `"v":1`, false},
	{"RFC 7950 6.4: XPath 1.0 counts characters", `leaf v { type string; must "string-length(.) = 1"; }`, `"v":"é"`, true},
	{"RFC 7950 6.4: XPath 1.0 keeps fractions", `leaf v { type empty; must "5.5 mod 2 = 1.5 and string(1.25) = '1.25'"; }`, `"v":[null]`, true},
	{"RFC 7950 7.7: a leaf-list's values differ, and XML could not tell these apart", `leaf-list v { type union { type int8; type string; } }`, `"v":[1,"1"]`, false},
	{"RFC 7951 7: member names are unique", `leaf-list v { type int8; }`, `"v":[1],"v":[2]`, false},
	{"RFC 8259 7: a surrogate pair is one character", `leaf v { type string; }`, `"v":"\ud83d\ude00"`, true},
}

func (d difference) files() fstest.MapFS { return yangtest.Module("container c { " + d.nodes + " }") }

func (d difference) document() []byte { return []byte(`{"m:c":{` + d.data + "}}") }

func TestDeliberateDifferences(t *testing.T) {
	for _, d := range differences {
		if faults := yangtest.Load(t, d.files()).ValidateJSON(d.document()); (len(faults) == 0) != d.valid {
			t.Errorf("%s: the faults are %v", d.source, faults.Err())
		}
	}
}

func TestDefaultsNeedNoLeafrefTarget(t *testing.T) {
	m := yangtest.Load(t, yangtest.Module(`leaf a { type string; } leaf r { type leafref { path /a; } default x; }`))
	if implied, given := m.ValidateJSON([]byte("{}")), m.ValidateJSON([]byte(`{"m:r":"x"}`)); len(implied) != 0 || len(given) != 1 {
		t.Errorf("the default gave %v, and the same value set gave %v", implied, given)
	}
}
