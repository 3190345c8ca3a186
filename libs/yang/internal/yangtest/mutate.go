package yangtest

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Mutate returns the JSON of a tree that is not empty, with one change that a typed tree could
// not hold: a value of the wrong type or form, a repeat, a missing key, or a foreign node.
func (g *Generator) Mutate(root *tree.Node) ([]byte, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewBufferString(JSON(root)))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, err
	}
	document, path := object, pick(g, LeafPaths(root))
	if g.oneIn(5) {
		path = path[:1+g.IntN(len(path))]
	}
	for i, step := range path[:len(path)-1] {
		member := object[step.Node.MemberName()]
		if step.Keys != nil {
			list := root.Find(path[:i].With(schema.Step{Node: step.Node}))
			member = member.([]any)[list.IndexOf(tree.KeyOf(step.Keys))]
		}
		object = member.(map[string]any)
	}
	g.damage(object, path.Last().Node)
	return json.Marshal(document)
}

func (g *Generator) damage(object map[string]any, s *schema.Node) {
	name := s.MemberName()
	items, isArray := object[name].([]any)
	switch choice := g.IntN(12); {
	case choice == 0:
		delete(object, name)
	case choice == 1:
		object[pick(g, []string{"bogus", s.Name, s.Module.Name + ":" + s.Name, "bogus:" + s.Name})] = object[name]
	case choice == 2:
		// This reaches state data and rival cases.
		if sibling := pick(g, s.Parent.Children); sibling.Type != nil && sibling.Kind == schema.Leaf {
			object[sibling.MemberName()] = g.rawValue(sibling)
		}
	case choice == 3:
		object[name] = pick(g, []any{nil, true, 1, "1", []any{nil}, []any{"a"}, map[string]any{"a": 1}})
	case s.Kind == schema.LeafList && choice > 7:
		object[name] = append(items, g.rawValue(s))
	case isArray && s.Kind != schema.Leaf:
		object[name] = append(items, pick(g, items))
	case s.Kind == schema.Leaf:
		object[name] = g.rawValue(s)
	}
}

// rawValue returns a JSON value at or just past the edge of a leaf's type.
func (g *Generator) rawValue(leaf *schema.Node) any {
	t := pick(g, leaf.Type.Alternatives())
	for t.Base == schema.Leafref && t.Target != nil {
		t = pick(g, t.Target.Type.Alternatives())
	}
	if t.Base == schema.Leafref {
		return "a"
	}
	text := g.candidate(leaf, t)
	bound, _ := new(big.Rat).SetString(pick(g, Bounds(t)))
	bound.Add(bound, big.NewRat(int64(g.IntN(3)-1), 1))
	switch runes := []rune(text); {
	case t.Base <= schema.Decimal64 && g.oneIn(2):
		text = bound.FloatString(t.FractionDigits)
	case t.Base == schema.String && bound.Sign() >= 0 && bound.Cmp(big.NewRat(2000, 1)) < 0 && g.oneIn(3):
		text = strings.Repeat("a", int(bound.Num().Int64()))
	case g.oneIn(2):
		text = string(slices.Insert(runes, g.IntN(len(runes)+1), pick(g, []rune("aZ09.:/- $^é"))))
	}
	if t.Form() == schema.Null {
		return []any{nil}
	}
	if quoted := t.Form() == schema.Quoted; quoted == g.oneIn(8) && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return text
}
