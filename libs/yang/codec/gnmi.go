package codec

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// GNMIPath returns a path for gNMI. If qualified, names carry their module where it changes.
func GNMIPath(path schema.Path, qualified bool) *gnmi.Path {
	out := &gnmi.Path{}
	for _, step := range path {
		elem := &gnmi.PathElem{Name: step.Node.Name}
		if qualified {
			elem.Name = step.Node.MemberName()
		}
		if step.Keys != nil {
			elem.Key = map[string]string{}
		}
		for i, key := range step.Keys {
			elem.Key[step.Node.Keys[i].Name] = key.Text
		}
		out.Elem = append(out.Elem, elem)
	}
	return out
}

// ParseGNMIPath resolves a path under a prefix. Either may be nil.
func ParseGNMIPath(s *schema.Schema, prefix, path *gnmi.Path) (out schema.Path, err error) {
	for _, elem := range slices.Concat(prefix.GetElem(), path.GetElem()) {
		if out, err = s.Descend(out, elem.GetName(), elem.GetKey()); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// GNMILeaves returns one update for each leaf at or below n, which is at path: gNMI's PROTO encoding.
func GNMILeaves(path schema.Path, n *tree.Node, qualified bool) ([]*gnmi.Update, error) {
	var updates []*gnmi.Update
	for at, leaf := range n.Leaves(path) {
		value, err := typedValue(leaf)
		if err != nil {
			return nil, err
		}
		updates = append(updates, &gnmi.Update{Path: GNMIPath(at, qualified), Val: value})
	}
	return updates, nil
}

// GNMIJSON returns a node as a JSON_IETF value.
func GNMIJSON(n *tree.Node) (*gnmi.TypedValue, error) {
	data, err := EncodeJSON(n)
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: data}}, err
}

func typedValue(n *tree.Node) (*gnmi.TypedValue, error) {
	if n.Form() == tree.Inner || n.Schema().Kind == schema.Anydata {
		return GNMIJSON(n)
	}
	if n.Form() == tree.Value {
		return scalarValue(n.Value()), nil
	}
	list := &gnmi.ScalarArray{}
	for _, item := range n.Children() {
		list.Element = append(list.Element, scalarValue(item.Value()))
	}
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_LeaflistVal{LeaflistVal: list}}, nil
}

// scalarValue ignores conversion errors, as the text is canonical.
func scalarValue(v schema.Value) *gnmi.TypedValue {
	switch base := v.Type.Base; {
	case base <= schema.Int64:
		i, _ := strconv.ParseInt(v.Text, 10, 64)
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_IntVal{IntVal: i}}
	case base <= schema.Uint64:
		u, _ := strconv.ParseUint(v.Text, 10, 64)
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: u}}
	case base == schema.Boolean, base == schema.Empty:
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_BoolVal{BoolVal: v.Text != "false"}}
	case base == schema.Binary:
		data, _ := base64.StdEncoding.DecodeString(v.Text)
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_BytesVal{BytesVal: data}}
	case base == schema.Decimal64:
		// gNMI asks for a double. A decimal that one would round goes as text instead.
		if f, _ := strconv.ParseFloat(v.Text, 64); slices.Contains([]string{floatText(f, 64), floatText(f, 64) + ".0"}, v.Text) {
			return &gnmi.TypedValue{Value: &gnmi.TypedValue_DoubleVal{DoubleVal: f}}
		}
	}
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: v.Text}}
}

func floatText(f float64, bits int) string { return strconv.FormatFloat(f, 'f', -1, bits) }

// ApplyGNMI makes a notification's deletes and then its updates. It always reads loosely.
func ApplyGNMI(s *schema.Schema, e *tree.Editor, n *gnmi.Notification, opts Options) fault.List {
	opts.Loose = true
	r := &reader{Options: opts}
	for _, p := range n.GetDelete() {
		if path, ok := r.gnmiPath(s, n.GetPrefix(), p); ok {
			e.Delete(path)
		}
	}
	for _, u := range n.GetUpdate() {
		if path, ok := r.gnmiPath(s, n.GetPrefix(), u.GetPath()); ok {
			node, faults := decodeTyped(s, path, u.GetVal(), opts)
			e.Merge(path, node)
			for _, f := range faults {
				r.report(f)
			}
		}
	}
	return r.faults
}

func (r *reader) gnmiPath(s *schema.Schema, prefix, p *gnmi.Path) (schema.Path, bool) {
	path, err := ParseGNMIPath(s, prefix, p)
	if err != nil {
		r.report(fault.Fault{Rule: ruleOf(err), Message: err.Error()})
	}
	return path, err == nil
}

func decodeTyped(s *schema.Schema, path schema.Path, v *gnmi.TypedValue, opts Options) (*tree.Node, fault.List) {
	if data := slices.Concat(v.GetJsonIetfVal(), v.GetJsonVal()); len(data) > 0 {
		return DecodeJSONAt(s, path, data, opts)
	}
	r, leaf := &reader{Options: opts}, path.Last().Node
	var n *tree.Node
	switch {
	case leaf != nil && leaf.Kind == schema.Leaf:
		n = r.typed(leaf, v)
	case leaf != nil && leaf.Kind == schema.LeafList && v.GetLeaflistVal() != nil:
		for _, item := range v.GetLeaflistVal().GetElement() {
			r.push(r.typed(leaf, item))
		}
		n = r.list(leaf, r.pop(mark{}))
	default:
		return nil, fault.List{{Path: path, Rule: fault.Type, Message: fmt.Sprintf("cannot take a %T", v.GetValue())}}
	}
	r.prefix(0, path[:len(path)-1]...)
	r.checkKeyLeaf(path, n)
	return r.result(n)
}

func (r *reader) typed(leaf *schema.Node, v *gnmi.TypedValue) *tree.Node {
	lit := schema.Literal{Form: schema.Numeric}
	//nolint:staticcheck // Devices still send the deprecated float and decimal values.
	switch v := v.GetValue().(type) {
	case *gnmi.TypedValue_IntVal:
		lit.Text = strconv.FormatInt(v.IntVal, 10)
	case *gnmi.TypedValue_UintVal:
		lit.Text = strconv.FormatUint(v.UintVal, 10)
	case *gnmi.TypedValue_DoubleVal:
		lit.Text = floatText(v.DoubleVal, 64)
	case *gnmi.TypedValue_FloatVal:
		lit.Text = floatText(float64(v.FloatVal), 32)
	case *gnmi.TypedValue_DecimalVal:
		lit.Text = fmt.Sprintf("%de-%d", v.DecimalVal.GetDigits(), v.DecimalVal.GetPrecision())
	case *gnmi.TypedValue_StringVal:
		lit = schema.Literal{Text: v.StringVal, Form: schema.Quoted}
	case *gnmi.TypedValue_AsciiVal:
		lit = schema.Literal{Text: v.AsciiVal}
	case *gnmi.TypedValue_BytesVal:
		lit = schema.Literal{Text: base64.StdEncoding.EncodeToString(v.BytesVal), Form: schema.Quoted}
	case *gnmi.TypedValue_BoolVal:
		lit = schema.Literal{Text: strconv.FormatBool(v.BoolVal), Form: schema.Truth}
		// A leaf of type empty is true when it is there, and false when it is not.
		empty := schema.Literal{Form: schema.Null}
		if _, notBoolean := leaf.Parse(lit); notBoolean != nil {
			if _, err := leaf.Parse(empty); err == nil && !v.BoolVal {
				return nil
			} else if err == nil {
				lit = empty
			}
		}
	default:
		r.reportAt(leaf, fault.Type, 0, fmt.Sprintf("cannot take a %T", v))
		return nil
	}
	return r.value(leaf, lit, 0)
}
