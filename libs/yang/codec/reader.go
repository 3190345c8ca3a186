// Package codec reads and writes configuration as RFC 7951 JSON, NETCONF XML and gNMI messages.
//
// A decoder returns the tree of all that was right together with the faults of the rest, so
// that an intent can be refused whole and a device's configuration used in part.
package codec

import (
	"errors"
	"fmt"
	"slices"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

const (
	// MaxBytes bounds the text given to a decoder.
	MaxBytes = 256 << 20
	// MaxDepth bounds the nesting of what the schema does not describe: anydata and unknown nodes.
	MaxDepth = 256
	// MaxFaults bounds the faults that a decoder returns. It reads on past them.
	MaxFaults = 1000
)

// Options says how to decode.
type Options struct {
	// Loose accepts what people and devices write beside RFC 7951: names and identities without
	// their module where that is unambiguous, numbers with or without quotes, and {} for [null].
	Loose bool
	// SkipForeign passes over state data and unknown nodes in silence, as in a device's reply.
	SkipForeign bool
	// FirstLine is the line of its file on which a JSON text starts, if that is not 1.
	FirstLine int
	// Reference, if set, gives the text of a value that JSON writes as an object, such as a
	// reference to a secret. The faults of such a value do not show it.
	Reference func(leaf *schema.Node, object []byte) (string, error)
}

// A reader builds nodes bottom-up for any encoding. An entry's keys may come last, so a fault's
// path starts out relative, and grows as the nodes around it are completed.
type reader struct {
	Options
	faults fault.List
	// stack holds the children of the nodes under way.
	stack []*tree.Node
	// broken is set by a fault after which the text cannot be read on.
	broken *fault.Fault
}

// A mark is the reader's state at the start of a node.
type mark struct{ stack, faults, line int }

func (r *reader) begin(line int) mark { return mark{len(r.stack), len(r.faults), line} }

func (r *reader) report(f fault.Fault) {
	foreign := f.Rule == fault.Unknown || f.Rule == fault.State
	if len(r.faults) < MaxFaults && (!foreign || !r.SkipForeign) {
		r.faults = append(r.faults, f)
	}
}

func (r *reader) reportAt(s *schema.Node, rule fault.Rule, line int, message string) {
	r.report(fault.Fault{Path: schema.Path{{Node: s}}, Rule: rule, Line: line, Message: message})
}

func (r *reader) abandon(line int, format string, args ...any) {
	if r.broken == nil {
		r.broken = &fault.Fault{Rule: fault.Syntax, Line: line, Message: fmt.Sprintf(format, args...)}
	}
}

func (r *reader) accepts(data []byte) bool {
	if len(data) > MaxBytes {
		r.abandon(0, "the document is larger than %d MiB", MaxBytes>>20)
	}
	return r.broken == nil
}

func (r *reader) push(n *tree.Node) {
	if n != nil {
		r.stack = append(r.stack, n)
	}
}

func (r *reader) pop(from mark) []*tree.Node {
	nodes := slices.Clone(r.stack[from.stack:])
	r.stack = r.stack[:from.stack]
	return nodes
}

func (r *reader) prefix(from int, path ...schema.Step) {
	for i := from; i < len(r.faults); i++ {
		r.faults[i] = r.faults[i].Under(path)
	}
}

// admits reports whether a child that was looked up may be read.
func (r *reader) admits(s *schema.Node, err error, line int) bool {
	switch {
	case err != nil:
		r.report(fault.Fault{Rule: ruleOf(err), Line: line, Message: err.Error()})
	case !s.Config:
		r.reportAt(s, fault.State, line, schema.ErrState.Error())
	default:
		return true
	}
	return false
}

// ruleOf classes the error of a name or path. An ambiguous name is not foreign: it hides configuration.
func ruleOf(err error) fault.Rule {
	switch {
	case errors.Is(err, schema.ErrState):
		return fault.State
	case errors.Is(err, schema.ErrUnknown):
		return fault.Unknown
	}
	return fault.Name
}

func (r *reader) value(s *schema.Node, lit schema.Literal, line int) *tree.Node {
	lit.Loose = r.Loose
	v, err := s.Parse(lit)
	if err != nil {
		r.report(fault.Fault{Path: schema.Path{{Node: s}}, Rule: fault.Type, Value: lit.Text, Line: line, Message: err.Error()})
		return nil
	}
	return tree.NewValue(s, v, line)
}

// endInner makes a container or entry of the members pushed since a mark.
func (r *reader) endInner(s *schema.Node, from mark) *tree.Node {
	members := r.pop(from)
	for _, key := range s.Keys {
		if slices.ContainsFunc(members, func(m *tree.Node) bool { return m.Schema() == key }) {
			continue
		}
		if !slices.ContainsFunc(r.faults[from.faults:], func(f fault.Fault) bool { return f.Path.Last().Node == key }) {
			r.reportAt(key, fault.Key, from.line, "is missing from the list entry")
		}
		r.prefix(from.faults, schema.Step{Node: s})
		return nil
	}
	n := tree.NewInner(s, members, from.line)
	for _, choice := range s.Choices {
		if f, found := n.CaseConflict(choice); found {
			r.report(f)
		}
	}
	if len(r.faults) > from.faults && s.Depth > 0 {
		step := schema.Step{Node: s}
		if n != nil {
			step = n.Step()
		}
		r.prefix(from.faults, step)
	}
	return n
}

func (r *reader) list(s *schema.Node, items []*tree.Node) *tree.Node {
	list, repeated := tree.NewList(s, items)
	for _, item := range repeated {
		r.report(fault.Fault{
			Path: schema.Path{item.Step()}, Rule: fault.Duplicate, Value: item.Text(), Line: item.Line(), Message: "is given twice",
		})
	}
	return list
}

func (r *reader) result(n *tree.Node) (*tree.Node, fault.List) {
	if r.broken != nil {
		return nil, fault.List{*r.broken}
	}
	return n, r.faults
}
