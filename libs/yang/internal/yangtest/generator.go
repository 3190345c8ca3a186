package yangtest

import (
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"time"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Generator makes well-typed configurations from a seed. Values come from small pools, so that
// keys, references and rival intents meet often.
type Generator struct {
	*rand.Rand
	model *yang.Model
	// targets holds the leaves and presence containers; those with rules appear more often.
	targets   []*schema.Node
	recent    int
	constants map[*schema.Node][]string
	patterns  map[string]*syntax.Regexp
}

// NewGenerator returns a generator whose output depends only on the model and the seed.
func NewGenerator(m *yang.Model, seed uint64) *Generator {
	g := &Generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), model: m,
		constants: map[*schema.Node][]string{}, patterns: map[string]*syntax.Regexp{},
	}
	g.collect(m.Schema.Root)
	return g
}

func (g *Generator) collect(parent *schema.Node) {
	for _, n := range parent.Children {
		if !n.Config {
			continue
		}
		if n.Type != nil || n.Presence {
			g.targets = append(g.targets, slices.Repeat([]*schema.Node{n}, 1+2*min(len(n.Musts)+len(n.Whens), 2))...)
		}
		g.collect(n)
		g.targets = append(g.targets, slices.Repeat(slices.Concat(n.Uniques...), 8)...)
	}
}

func pick[T any](g *Generator, from []T) T { return from[g.IntN(len(from))] }

func (g *Generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// Place returns a path to a schema node that mostly goes through entries that root has.
func (g *Generator) Place(root *tree.Node, target *schema.Node) (schema.Path, bool) {
	var path schema.Path
	for depth := 1; depth <= target.Depth; depth++ {
		step := schema.Step{Node: target.Ancestor(depth)}
		if entries := root.Find(path.With(step)).Children(); step.Node.Kind == schema.List && entries != nil && !g.oneIn(4) {
			step = pick(g, entries).Step()
		}
		for _, key := range step.Node.Keys[len(step.Keys):] {
			v, ok := g.Value(key)
			if !ok {
				return nil, false
			}
			step.Keys = append(step.Keys, v)
		}
		path = append(path, step)
	}
	return path, true
}

// set puts a node at a path, with the given value or else a random one, and drops rival cases.
func (g *Generator) set(root *tree.Node, path schema.Path, given ...schema.Value) *tree.Node {
	e := tree.NewEditor(g.model.Schema, root)
	for i, step := range path {
		for c := step.Node.Within; c != nil; c = c.Within.Within {
			for _, rival := range step.Node.Parent.Children[c.Within.Index:c.Within.End] {
				if rival.Index < c.Index || rival.Index >= c.End {
					e.Delete(path[:i].With(schema.Step{Node: rival}))
				}
			}
		}
	}
	s := path.Last().Node
	if s.IsKey() {
		e.Merge(path, tree.NewValue(s, path[len(path)-2].Keys[s.Index], 0))
		return e.Tree()
	}
	if s.Type == nil {
		e.Merge(path, tree.NewInner(s, nil, 0))
		return e.Tree()
	}
	var items []*tree.Node
	for _, v := range given {
		items = append(items, tree.NewValue(s, v, 0))
	}
	for range 1 + g.IntN(3) {
		if v, ok := g.Value(s); ok {
			items = append(items, tree.NewValue(s, v, 0))
		}
	}
	if s.Kind == schema.LeafList {
		list, _ := tree.NewList(s, items)
		e.Merge(path, list)
	} else if items != nil {
		e.Merge(path, items[0])
	}
	return e.Tree()
}

func (g *Generator) add(root *tree.Node, target *schema.Node) *tree.Node {
	if path, ok := g.Place(root, target); ok {
		return g.set(root, path)
	}
	return root
}

// Edit returns root with one node set, changed, removed or moved. The result may break any rule
// that validation checks, apart from having two cases of a choice.
func (g *Generator) Edit(root *tree.Node) *tree.Node {
	if root == nil || !g.oneIn(4) {
		// Rules mostly relate neighbours, so edits mostly stay near the last one.
		if g.recent = (g.recent + len(g.targets)*30 + g.IntN(61) - 30) % len(g.targets); g.oneIn(4) {
			g.recent = g.IntN(len(g.targets))
		}
		return g.add(root, g.targets[g.recent])
	}
	path := pick(g, LeafPaths(root))
	if g.oneIn(3) {
		return g.set(root, path)
	}
	path = path[:len(path)-g.IntN(min(len(path), 3))]
	e := tree.NewEditor(g.model.Schema, root)
	if entry := slices.IndexFunc(path, func(s schema.Step) bool { return s.Node.UserOrdered }); entry >= 0 && g.oneIn(2) {
		path = path[:entry+1]
		e.Delete(path)
		e.Merge(path, root.Find(path))
	} else {
		e.Delete(path)
	}
	return e.Tree()
}

// LeafPaths returns the paths of a tree's leaves.
func LeafPaths(root *tree.Node) (paths []schema.Path) {
	for path := range root.Leaves(nil) {
		paths = append(paths, path)
	}
	return paths
}

// Tree returns the result of up to that many edits to the empty configuration.
func (g *Generator) Tree(edits int) (root *tree.Node) {
	for range g.IntN(edits + 1) {
		root = g.Edit(root)
	}
	return root
}

// Intent returns one of a few intents, often with the priority or age of another. Given the
// intents in force, it mostly revises one of them, or starts from a rival's tree.
func (g *Generator) Intent(among []merge.Intent) merge.Intent {
	in := merge.Intent{Name: pick(g, []string{"a", "b", "c", "d"}), Priority: g.Int64N(3), Created: time.Unix(g.Int64N(2), 0)}
	switch {
	case len(among) == 0 || g.oneIn(5):
		in.Tree = g.Tree(25)
	case g.oneIn(4):
		in.Tree = g.Edit(g.Edit(pick(g, among).Tree))
	default:
		in = pick(g, among)
		in.Tree = g.Edit(in.Tree)
	}
	return in
}

// Mend tries to supply what a tree's faults say is missing or wrong.
func (g *Generator) Mend(root *tree.Node) *tree.Node {
	for range 12 {
		faults := g.model.Validate(root)
		if len(faults) == 0 {
			break
		}
		root = g.mend(root, pick(g, faults))
	}
	return root
}

func (g *Generator) mend(root *tree.Node, f fault.Fault) *tree.Node {
	s := f.Path.Last().Node
	switch {
	case s == nil:
		return root
	case f.Rule == fault.Leafref:
		return g.supply(root, f)
	case s.Type != nil && !s.IsKey() && (f.Rule == fault.Mandatory || f.Rule == fault.MinElements || g.oneIn(3)):
		return g.set(root, f.Path)
	}
	// Otherwise the cure may be any leaf nearby.
	around := f.Path[:len(f.Path)-g.IntN(min(len(f.Path), 3))]
	near := slices.DeleteFunc(slices.Clone(g.targets), func(n *schema.Node) bool {
		return n.Depth > len(around)+2 || n.Ancestor(len(around)) != around.Last().Node
	})
	if len(near) == 0 {
		return root
	}
	return g.add(root, pick(g, near))
}

// supply creates the target of a dangling leafref, as close to the leafref as it can be.
func (g *Generator) supply(root *tree.Node, f fault.Fault) *tree.Node {
	target := pick(g, f.Path.Last().Node.Type.Alternatives()).Target
	if target == nil || !target.Config {
		return root
	}
	v, err := target.Parse(schema.Literal{Text: f.Value})
	path, ok := g.Place(root, target)
	if err != nil || !ok {
		return root
	}
	for i := 0; i < min(len(path), len(f.Path))-1 && path[i].Node == f.Path[i].Node; i++ {
		path[i] = f.Path[i]
	}
	if entry := &path[max(len(path)-2, 0)]; target.IsKey() {
		entry.Keys = slices.Clone(entry.Keys)
		entry.Keys[target.Index] = v
	}
	return g.set(root, path, v)
}
