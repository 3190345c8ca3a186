package codec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"
	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

func TestEncodingsRoundTrip(t *testing.T) {
	m := yangtest.Lab(t)
	yangtest.Check(t, m, func(t *rapid.T, g *yangtest.Generator) { yangtest.RoundTrips(t, m, g.Tree(150)) })
}

func expect(t *testing.T, root *tree.Node, faults fault.List, want string) {
	t.Helper()
	if got := yangtest.JSON(root); len(faults) > 0 || got != want {
		t.Errorf("got  %s\nwant %s\n%v", got, want, faults.Err())
	}
}

func TestLooseJSON(t *testing.T) {
	s := yangtest.Lab(t).Schema
	text := []byte(`{"values":{"u64":18446744073709551615,"money":1.10,"i8":"5","either":"true"},
		"port":[{"optics":{"power":1},"medium":"coax","name":"a"}],"system":{"frozen":{}}}`)
	root, faults := codec.DecodeJSON(s, text, codec.Options{Loose: true})
	expect(t, root, faults, `{"lab:port":[{"name":"a","medium":"lab-vendor:coax","lab-vendor:optics":{"power":1}}],`+
		`"lab:system":{"frozen":[null]},"lab:values":{"i8":5,"u64":"18446744073709551615","money":"1.1","either":"true"}}`)
	if _, faults := codec.DecodeJSON(s, text, codec.Options{}); len(faults) != 3 {
		t.Errorf("strict decoding found %v", faults.Err())
	}
}

func TestJSONFaults(t *testing.T) {
	s := yangtest.Lab(t).Schema
	for text, want := range map[string]string{
		"{\"port\":[{\n\"speed\":2,\"name\":\"a\"}]}": `2 /lab:port[name=a]/speed: type: value "2" is outside the range 1 | 10 | 100`,
		"{\"port\":[\n{\"speed\":1}]}":                "2 /lab:port/name: key: is missing from the list entry",
		"{\"vlan\":[{\"id\":1},\n{\"id\":\"01\"}]}":   "2 /lab:vlan[id=1]: duplicate: is given twice",
		"{\"values\":{},\n\"lab:values\":{}}":         "2 /lab:values: duplicate: is given twice",
		"{\"system\":{\"key\":\"k\",\n\"offset\":1}}": "2 /lab:system/offset: choice: cannot be set along with key: they are in different cases of clock",
		`{"values":{"text":1.10}}`:                    `1 /lab:values/text: type: value "1.10" must be a quoted string, as its type is string`,
		`{"port":{"name":"a"}}`:                       "1 /lab:port: type: must be an array",
		"{\"values\":\n\n{\"i8\":1,}}":                "3 /: syntax: not valid JSON",
		"{\"values\":{\"text\":\"\xff\"}}":            "1 /: syntax: not valid JSON: invalid UTF-8",
		`{"values":{`:                                 "1 /: syntax: not valid JSON: unexpected EOF",
		"{}\n{}":                                      "2 /: syntax: more text follows",
		"[]":                                          "1 /: syntax: the document must be a JSON object",
		"":                                            "1 /: syntax: the JSON value is missing",
		`{"x":` + strings.Repeat("[", 1<<20):          "1 /: syntax: values are nested more than 256 deep",
	} {
		_, faults := codec.DecodeJSON(s, []byte(text), codec.Options{Loose: true})
		got := fmt.Sprint(faults.Located(func(f fault.Fault) string { return fmt.Sprint(f.Line, " ") }))
		if len(faults) != 1 || !strings.HasPrefix(got, want) {
			t.Errorf("%.50q gave %s, want %s", text, got, want)
		}
	}
}

func TestReferencedValuesStayOutOfFaults(t *testing.T) {
	opts := codec.Options{Reference: func(_ *schema.Node, object []byte) (string, error) { return "s3cret" + string(object), nil }}
	root, faults := codec.DecodeJSON(yangtest.Lab(t).Schema, []byte(`{"lab:values":{"text":{"a":1},"either":{"b":2}}}`), opts)
	expect(t, root, nil, `{"lab:values":{"text":"s3cret{\"a\":1}"}}`)
	if len(faults) != 1 || strings.Contains(faults[0].Error(), "s3cret") {
		t.Error(faults)
	}
}

func TestXMLFromADevice(t *testing.T) {
	s := yangtest.Lab(t).Schema
	const reply = `<?xml version="1.0"?><rpc-reply xmlns="urn:ietf:params:xml:ns:netconf:base:1.0" xmlns:x="urn:lab:types">`
	root, faults := codec.DecodeXML(s, []byte(reply+`<data>
		<port xmlns="urn:lab"><medium>x:fibre</medium><name>b</name><counters><in>1</in></counters></port>
		<nacm xmlns="urn:other"><a/></nacm>
		<l:system xmlns:l="urn:lab"><l:watched>/l:port[l:name='b']/l:medium</l:watched><l:frozen/></l:system>
		<port xmlns="urn:lab"><name>a</name></port></data></rpc-reply>`), codec.Options{SkipForeign: true})
	expect(t, root, faults, `{"lab:port":[{"name":"a"},{"name":"b","medium":"lab-types:fibre"}],`+
		`"lab:system":{"frozen":[null],"watched":"/lab:port[name='b']/medium"}}`)

	for text, want := range map[string]string{
		reply + "<rpc-error/></rpc-reply>":                      "rpc-error",
		reply + "<data>":                                        "unexpected EOF",
		strings.Repeat("<a>", 1<<20):                            "nested more than",
		`<values xmlns="urn:lab"><i8>1</i8><i8>2</i8></values>`: "given twice",
	} {
		if _, faults := codec.DecodeXML(s, []byte(text), codec.Options{SkipForeign: true}); !strings.Contains(fmt.Sprint(faults.Err()), want) {
			t.Errorf("%.40s gave %v, want %s", text, faults.Err(), want)
		}
	}
}

func TestXMLHasKeysFirstAndDeclaresPrefixes(t *testing.T) {
	data, err := codec.EncodeXML(yangtest.Tree(t, yangtest.Lab(t), `{"port":[{"name":"a","unit":[{"size":1,"index":2,"kind":"coax"}]}]}`))
	want := `<port xmlns="urn:lab"><name>a</name><unit><kind xmlns:lab-vendor="urn:lab:vendor">lab-vendor:coax</kind><index>2</index><size>1</size></unit></port>`
	if err != nil || string(data) != want {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestAnydataKeepsItsEncoding(t *testing.T) {
	m := yangtest.Load(t, yangtest.Module("anydata a;"))
	root := yangtest.Tree(t, m, `{"a": {"x": [1.0, {}]}}`)
	expect(t, root, nil, `{"m:a":{"x":[1.0,{}]}}`)
	if _, err := codec.EncodeXML(root); err == nil {
		t.Error("JSON anydata was written as XML")
	}
	const markup = `<a xmlns="urn:m"><x>1</x><y/></a>`
	root, faults := codec.DecodeXML(m.Schema, []byte(markup), codec.Options{})
	if data, err := codec.EncodeXML(root); len(faults) > 0 || err != nil || string(data) != markup {
		t.Errorf("got %s, %v, %v", data, faults, err)
	}
}

func TestGNMIDeletesComeBeforeUpdates(t *testing.T) {
	m := yangtest.Lab(t)
	path := func(names ...string) (p *gnmi.Path) {
		p = &gnmi.Path{}
		for _, name := range names {
			p.Elem = append(p.Elem, &gnmi.PathElem{Name: name})
		}
		return p
	}
	e := tree.NewEditor(m.Schema, yangtest.Tree(t, m, `{"port":[{"name":"a","speed":1,"slot":{"card":1}}]}`))
	ten := &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: "10"}}
	faults := codec.ApplyGNMI(m.Schema, e, &gnmi.Notification{
		Prefix: &gnmi.Path{Elem: []*gnmi.PathElem{{Name: "port", Key: map[string]string{"name": "a"}}}},
		Delete: []*gnmi.Path{path("speed"), path("slot", "card")},
		Update: []*gnmi.Update{{Path: path("speed"), Val: ten}, {Path: path("counters", "in"), Val: ten}},
	}, codec.Options{SkipForeign: true})
	expect(t, e.Tree(), faults, `{"lab:port":[{"name":"a","speed":10}]}`)
}

func FuzzDecode(f *testing.F) {
	m := yangtest.Lab(f)
	for seed := range uint64(4) {
		root := yangtest.NewGenerator(m, seed).Tree(60)
		markup, _ := codec.EncodeXML(root)
		f.Add(markup)
		f.Add([]byte(yangtest.JSON(root)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, decode := range []func(*schema.Schema, []byte, codec.Options) (*tree.Node, fault.List){codec.DecodeJSON, codec.DecodeXML} {
			root, _ := decode(m.Schema, data, codec.Options{Loose: true})
			m.Validate(root)
			if back, _ := codec.DecodeJSON(m.Schema, []byte(yangtest.JSON(root)), codec.Options{}); !tree.Equal(root, back) {
				t.Errorf("%s came back as %s", yangtest.JSON(root), yangtest.JSON(back))
			}
		}
	})
}
