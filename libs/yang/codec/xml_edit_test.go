package codec_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

func TestAnEditMovesEntriesAndNamesEachOnce(t *testing.T) {
	s, err := schema.Load(fstest.MapFS{"m.yang": {Data: []byte(`module m { namespace "urn:m"; prefix m; container c {
  leaf-list l { type string; ordered-by user; } list o { key k; ordered-by user; leaf v { type string; } leaf k { type string; } } } }`)}}, schema.Options{})
	if err != nil {
		t.Fatal(err)
	}
	from, _ := codec.DecodeJSON(s, []byte(`{"m:c":{"l":["a","b"],"o":[{"k":"1"},{"k":"2","v":"x"},{"k":"3"}]}}`), codec.Options{})
	to, _ := codec.DecodeJSON(s, []byte(`{"m:c":{"l":["c","a"],"o":[{"k":"2","v":"<"},{"k":"4"},{"k":"1"}]}}`), codec.Options{})
	got, err := codec.EncodeEdit(tree.Diff(from, to), "remove")
	const want = `><c xmlns="urn:m"><o nc:operation="remove"><k>3</k></o>` +
		`<l nc:operation="remove">b</l><l yang:insert="last">c</l><l yang:insert="last">a</l>` +
		`<o yang:insert="last"><k>2</k><v>&lt;</v></o><o yang:insert="last"><k>4</k></o><o yang:insert="last"><k>1</k></o></c></config>`
	if err != nil || !strings.HasSuffix(string(got), want) {
		t.Errorf("got %s, %v", got, err)
	}
}
