// Package fault describes the ways in which a configuration breaks its schema.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang/schema"
)

// Rule names the part of the schema or encoding that a fault breaks.
type Rule string

// Decoding finds faults of the first group, and validation those of the second.
const (
	Syntax    Rule = "syntax"
	Unknown   Rule = "unknown node"
	Name      Rule = "name"
	State     Rule = "config false"
	Type      Rule = "type"
	Key       Rule = "key"
	Duplicate Rule = "duplicate"
	Choice    Rule = "choice"

	Mandatory   Rule = "mandatory"
	MinElements Rule = "min-elements"
	MaxElements Rule = "max-elements"
	Unique      Rule = "unique"
	Leafref     Rule = "leafref"
	Instance    Rule = "instance-identifier"
	Must        Rule = "must"
	When        Rule = "when"
)

// Fault is one broken rule.
type Fault struct {
	Path schema.Path
	Rule Rule
	// Value is the offending value, if there is one. No other field repeats it, so clearing it
	// keeps a secret out of the report.
	Value   string
	Message string
	// Related holds other nodes that the rule looked at.
	Related []schema.Path
	// Line is the line in the decoded text, or 0.
	Line int
	// Owners names the intents that set Path and then those that set Related, after a merge.
	Owners []string
}

func (f Fault) Error() string {
	const longest = 200
	text := fmt.Sprintf("%s: %s: ", f.Path, f.Rule)
	if len(f.Value) > longest {
		text += fmt.Sprintf("value %.*q... ", longest, f.Value)
	} else if f.Value != "" {
		text += fmt.Sprintf("value %q ", f.Value)
	}
	text += f.Message
	if len(f.Owners) > 0 {
		text += " (set by " + strings.Join(f.Owners, ", ") + ")"
	}
	return text
}

// Under returns a fault whose paths are relative to the node at path, with paths from the root.
func (f Fault) Under(path schema.Path) Fault {
	f.Path, f.Related = slices.Concat(path, f.Path), slices.Clone(f.Related)
	for i, related := range f.Related {
		f.Related[i] = slices.Concat(path, related)
	}
	return f
}

// List is a number of faults. An empty list means that all is well.
type List []Fault

// Shown is how many faults an error spells out.
const Shown = 20

// Err returns the list as an error with one fault on each line, or nil if it is empty.
func (l List) Err() error { return l.Located(func(Fault) string { return "" }) }

// Located is Err with a place, such as a file and line, before each fault.
func (l List) Located(place func(Fault) string) error {
	if len(l) == 0 {
		return nil
	}
	var lines []string
	for _, f := range l[:min(len(l), Shown)] {
		lines = append(lines, place(f)+f.Error())
	}
	if len(l) > Shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(l)-Shown))
	}
	return errors.New(strings.Join(lines, "\n"))
}
