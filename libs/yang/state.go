package yang

import (
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/libs/yang/validate"
)

// State is one target's intents, merged and validated. It may be invalid: Faults says.
type State struct {
	set    merge.Set
	result *validate.Result
}

// Merge returns the state of intents with distinct names, worked out from scratch.
func (m *Model) Merge(intents ...merge.Intent) State {
	set := merge.New(intents...)
	return State{set, m.validator.Validate(set.Tree())}
}

// With returns the state with an intent added or replaced. It costs what the change touches.
func (s State) With(in merge.Intent) State { return s.next(s.set.With(in)) }

// Without returns the state without the intent of that name.
func (s State) Without(name string) State { return s.next(s.set.Without(name)) }

func (s State) next(set merge.Set) State { return State{set, s.result.Revalidate(set.Tree())} }

// Tree returns the merged configuration, without defaults.
func (s State) Tree() *tree.Node { return s.set.Tree() }

// Merged returns the intents and their merge, which tells who owns a leaf and who is overruled.
func (s State) Merged() merge.Set { return s.set }

// Faults returns the rules that the merged configuration breaks. Each names the intents behind
// it, and has a line in the first one's text.
func (s State) Faults() fault.List { return s.attributed(slices.Clone(s.result.Faults)) }

// FaultsSince returns the faults that an earlier state did not have. Those are the ones to hold
// against a change: what was already wrong on a device should not block an unrelated intent.
func (s State) FaultsSince(earlier State) fault.List {
	return s.attributed(faultsSince(s.result, earlier.result))
}

func (s State) attributed(faults fault.List) fault.List {
	for i := range faults {
		f := &faults[i]
		for _, path := range slices.Concat([]schema.Path{f.Path}, f.Related) {
			s.attribute(f, path)
		}
		if f.Owners == nil {
			// A node that is missing is the fault of whoever set the node that needs it.
			s.attribute(f, s.Tree().Nearest(f.Path))
		}
	}
	return faults
}

// attribute adds the owner of a leaf to a fault, or all who contribute to a larger node.
func (s State) attribute(f *fault.Fault, path schema.Path) {
	n := s.Tree().Find(path)
	if n == nil || len(path) == 0 {
		return
	}
	owners := s.set.Setters(path)
	if n.Atomic() {
		owners = owners[:1]
	}
	if f.Owners == nil {
		f.Line = owners[0].Tree.Find(path).Line()
	}
	for _, in := range owners {
		if !slices.Contains(f.Owners, in.Name) {
			f.Owners = append(f.Owners, in.Name)
		}
	}
}
