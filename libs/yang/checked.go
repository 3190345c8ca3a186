package yang

import (
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/libs/yang/validate"
)

// Checked is a whole configuration, such as a device's, with the rules that it breaks.
type Checked struct {
	root   *tree.Node
	result *validate.Result
}

// Check validates a configuration from scratch.
func (m *Model) Check(root *tree.Node) Checked { return Checked{root, m.validator.Validate(root)} }

// Next is Check for a later version of the configuration. It costs what differs.
func (c Checked) Next(root *tree.Node) Checked {
	if root == c.root {
		return c
	}
	return Checked{root, c.result.Revalidate(root)}
}

// Faults returns the rules that are broken.
func (c Checked) Faults() fault.List { return slices.Clone(c.result.Faults) }

// FaultsSince returns the faults that an earlier version did not have.
func (c Checked) FaultsSince(earlier Checked) fault.List {
	return faultsSince(c.result, earlier.result)
}

func faultsSince(now, earlier *validate.Result) fault.List {
	known := map[string]bool{}
	for _, f := range earlier.Faults {
		known[f.Error()] = true
	}
	return slices.DeleteFunc(slices.Clone(now.Faults), func(f fault.Fault) bool { return known[f.Error()] })
}
