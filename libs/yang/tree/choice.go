package tree

import (
	"fmt"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
)

// CaseConflict returns the fault of an inner node with members in two cases of a choice, if it has them.
// The fault's paths are relative to the node.
func (n *Node) CaseConflict(choice *schema.Node) (fault.Fault, bool) {
	var first *Node
	for c := range n.Cases(choice) {
		member := n.FirstIn(c)
		if first != nil {
			return fault.Fault{
				Path: schema.Path{member.Step()}, Related: []schema.Path{{first.Step()}}, Rule: fault.Choice, Line: member.Line(),
				Message: fmt.Sprintf("cannot be set along with %s: they are in different cases of %s", first.schema.Name, choice.Name),
			}, true
		}
		first = member
	}
	return fault.Fault{}, false
}

// CaseConflicts returns every such fault at or below n, which is at path.
func (n *Node) CaseConflicts(path schema.Path) (faults fault.List) {
	if n == nil || n.Atomic() {
		return nil
	}
	if n.form == Inner {
		for _, choice := range n.schema.Choices {
			if f, found := n.CaseConflict(choice); found {
				faults = append(faults, f.Under(path))
			}
		}
	}
	for _, c := range n.children {
		if !c.Atomic() {
			faults = append(faults, c.CaseConflicts(c.PathUnder(path))...)
		}
	}
	return faults
}
