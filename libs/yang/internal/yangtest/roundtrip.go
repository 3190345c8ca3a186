package yangtest

import (
	"github.com/openconfig/gnmi/proto/gnmi"
	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/tree"
)

// RoundTrips fails the test unless a tree comes back the same from every encoding.
func RoundTrips(t rapid.TB, m *yang.Model, root *tree.Node) {
	t.Helper()
	written := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	same := func(back *tree.Node, faults fault.List) {
		t.Helper()
		if len(faults) > 0 || !tree.Equal(back, root) {
			t.Fatalf("%s\ncame back as\n%s\n%v", JSON(root), JSON(back), faults.Err())
		}
	}
	applied := func(updates []*gnmi.Update) (*tree.Node, fault.List) {
		e := tree.NewEditor(m.Schema, nil)
		faults := codec.ApplyGNMI(m.Schema, e, &gnmi.Notification{Update: updates}, codec.Options{})
		return e.Tree(), faults
	}

	same(codec.DecodeJSON(m.Schema, []byte(JSON(root)), codec.Options{}))

	markup, err := codec.EncodeXML(root)
	written(err)
	same(codec.DecodeXML(m.Schema, markup, codec.Options{}))

	leaves, err := codec.GNMILeaves(nil, root, true)
	written(err)
	same(applied(leaves))

	var subtrees []*gnmi.Update
	for _, c := range tree.Diff(nil, root) {
		value, err := codec.GNMIJSON(c.New)
		written(err)
		subtrees = append(subtrees, &gnmi.Update{Path: codec.GNMIPath(c.Path, true), Val: value})
	}
	same(applied(subtrees))
}
