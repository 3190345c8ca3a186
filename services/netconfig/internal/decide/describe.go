package decide

import (
	"cmp"
	"iter"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// leaves is Node.Leaves without the keys of entries that have other leaves to speak for them.
func leaves(root *tree.Node, path schema.Path, n *tree.Node) iter.Seq2[schema.Path, *tree.Node] {
	return func(yield func(schema.Path, *tree.Node) bool) {
		for at, leaf := range n.Leaves(path) {
			if s := leaf.Schema(); s.IsKey() && len(root.Find(at[:len(at)-1]).Children()) > len(s.Parent.Keys) {
				continue
			}
			if !yield(at, leaf) {
				return
			}
		}
	}
}

// LeafChanges yields the differences between two trees leaf by leaf.
func LeafChanges(from, to *tree.Node) iter.Seq[tree.Change] {
	return func(yield func(tree.Change) bool) {
		for _, c := range tree.Diff(from, to) {
			root := to
			if c.Op == tree.Delete {
				root = from
			} else if c.Op == tree.Reorder {
				if !yield(c) {
					return
				}
				continue
			}
			for path := range leaves(root, c.Path, cmp.Or(c.New, c.Old)) {
				if !yield(tree.Change{Op: c.Op, Path: path, Old: from.Find(path), New: to.Find(path)}) {
					return
				}
			}
		}
	}
}

// MaxDeviations is how many deviations a Config's status lists.
const MaxDeviations = 100

// Deviations lists where a device is not as a Config has it, given the device with the drift undone.
func (v Veil) Deviations(device, mended *tree.Node, lost []merge.Overruled) (listed []*v1alpha1.Deviation, count int32) {
	add := func(reason string, path schema.Path, desired, actual *tree.Node) {
		if count++; count <= MaxDeviations {
			listed = append(listed, &v1alpha1.Deviation{
				Path: path.String(), DesiredValue: brief(v.Text(path, desired)), ActualValue: brief(v.Text(path, actual)), Reason: reason,
			})
		}
	}
	for c := range LeafChanges(device, mended) {
		add(netreport.NotApplied, c.Path, c.New, c.Old)
	}
	for _, o := range lost {
		add(netreport.Overruled, o.Path, o.Wanted, o.Merged)
	}
	return listed, count
}

func brief(text string) string {
	const longest = 500
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

// MaxPlanned is how many changes a plan spells out, which must fit in one message.
const MaxPlanned = 2000

// Plan describes what turns a device's configuration into another.
func (v Veil) Plan(device string, from, to *tree.Node) (changes []api.Change) {
	for c := range LeafChanges(from, to) {
		if len(changes) == MaxPlanned {
			return append(changes, api.Change{Action: "change", Target: device, Detail: "more leaves than a plan lists"})
		}
		old, now := brief(v.Text(c.Path, c.Old)), brief(v.Text(c.Path, c.New))
		change := api.Change{Action: "change", Target: device + " " + c.Path.String(), Detail: old + " -> " + now}
		switch {
		case c.Op == tree.Reorder:
			change.Action = "reorder"
		case c.Old == nil:
			change.Action, change.Detail = "set", now
		case c.New == nil:
			change.Action, change.Detail = "delete", old
		}
		changes = append(changes, change)
	}
	return changes
}

// Report gives the account of a device.
func (v Veil) Report(device *tree.Node, configs merge.Set) (r netreport.Report, err error) {
	owners := map[*tree.Node]string{}
	for owned := range configs.Blame() {
		owners[owned.Node] = owned.Owner.Name
	}
	for path, n := range leaves(device, nil, device) {
		wanted := configs.Tree().Find(path)
		r.Leaves = append(r.Leaves, netreport.Leaf{
			Path: path.String(), Value: v.Text(path, n), Owner: owners[wanted], Drifted: wanted.Atomic() && !tree.Equal(wanted, n),
		})
	}
	r.Running, err = codec.EncodeJSON(v.Redact(nil, device))
	return r, err
}
