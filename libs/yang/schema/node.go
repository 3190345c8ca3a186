// Package schema compiles YANG 1.0 and 1.1 modules into a tree of nodes and types. A Schema and
// everything reached from it is read-only after Load, and safe for concurrent use.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"keelson.dev/keelson/libs/yang/xpath"
)

// Schema is a set of modules compiled together.
type Schema struct {
	// Root is a nameless container that holds the top-level nodes of the implemented modules.
	Root *Node
	// Modules holds every loaded module, in order of name.
	Modules []*Module

	byName, byNamespace map[string]*Module
}

// Module returns the module of that name, or nil.
func (s *Schema) Module(name string) *Module { return s.byName[name] }

// ModuleByNamespace returns the module with that XML namespace, or nil.
func (s *Schema) ModuleByNamespace(uri string) *Module { return s.byNamespace[uri] }

// Module is a YANG module with its submodules.
type Module struct {
	Name, Namespace, Revision string
	// Implemented is false for a module that only lends definitions to others.
	Implemented bool
	Schema      *Schema

	identities map[string]*Identity
	features   map[string]*statement
}

// Kind is the statement that defined a node.
type Kind uint8

// The kinds of node. Anydata covers anyxml too.
const (
	Container Kind = iota
	List
	Leaf
	LeafList
	Anydata
	Choice
	Case
	// operation is an rpc, action or notification, or its input or output: a target for augments, never data.
	operation
)

// Node is a data node, or one of the choices and cases that group a data node's children.
type Node struct {
	Kind   Kind
	Name   string
	Module *Module
	// Parent is the closest data node above, and Depth the number of those.
	Parent *Node
	Depth  int
	// Children holds the data nodes below, through any choices; a list's keys come first.
	Children []*Node
	// Index is the place among Parent.Children. A choice or case spans from Index up to End.
	Index, End int
	// Choices holds the choices among Children, each before those nested in it.
	Choices []*Node
	// Within is the closest case around a data node or choice, or the choice of a case.
	Within *Node
	// Cases and DefaultCase are set for a choice.
	Cases       []*Node
	DefaultCase *Node

	Config, Presence, Mandatory, UserOrdered bool
	Keys                                     []*Node
	Uniques                                  [][]*Node
	// MaxElements is 0 when unbounded.
	MinElements, MaxElements int

	// Anyxml tells that kind from anydata, which must hold nodes.
	Anyxml bool

	Type     *Type
	Defaults []Value
	Musts    []*Expr
	// Whens includes the conditions of the uses, augments, choices and cases around the node.
	Whens []When
	// Extensions names the extension statements on the node, as module:name.
	Extensions []string

	byName map[string][]*Node
}

// Expr is an XPath expression with what is needed to resolve its names.
type Expr struct {
	Text   string
	Syntax xpath.Expr
	// Message is the error-message of a must.
	Message string

	origin *statement
	local  *Module
}

// NodeModule returns the module of a node name with that prefix, which may be empty.
func (e *Expr) NodeModule(prefix string) *Module {
	if prefix == "" {
		return e.local
	}
	return e.ValueModule(prefix)
}

// ValueModule returns the module of an identity with that prefix, which may be empty, or nil.
func (e *Expr) ValueModule(prefix string) *Module { return e.origin.file.moduleOf(prefix) }

// When is a condition for a node to exist.
type When struct {
	*Expr
	// OnSelf says that the context node is the node itself, rather than its parent.
	OnSelf bool
}

// IsKey reports whether n is a key of its list.
func (n *Node) IsKey() bool { return n.Kind == Leaf && n.Index < len(n.Parent.Keys) }

// Implicit reports whether n can exist for XPath without being configured: a container without
// presence, or a node with defaults (RFC 7950 section 6.4.1).
func (n *Node) Implicit() bool {
	return n.Config && (n.Kind == Container && !n.Presence || len(n.Defaults) > 0)
}

// Child returns the data child with that module and name, or nil.
func (n *Node) Child(module *Module, name string) *Node {
	for _, c := range n.byName[name] {
		if c.Module == module {
			return c
		}
	}
	return nil
}

// ErrUnknown is wrapped by the error for a name that no child has.
var ErrUnknown = errors.New("is not in the schema")

// Member returns the child that an RFC 7951 member name stands for. If loose, the module may
// also be left out wherever only one module has a child of that name.
// Errors copy the name, which lets a decoder's own copy stay off the heap.
func (n *Node) Member(member string, loose bool) (*Node, error) {
	module, name, qualified := strings.Cut(member, ":")
	if !qualified {
		module, name = n.Module.Name, member
	}
	candidates := n.byName[name]
	for _, c := range candidates {
		if c.Module.Name == module {
			return c, nil
		}
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%q %w", strings.Clone(member), ErrUnknown)
	}
	if loose && !qualified && len(candidates) == 1 {
		return candidates[0], nil
	}
	var names []string
	for _, c := range candidates {
		names = append(names, c.Module.Name+":"+c.Name)
	}
	return nil, fmt.Errorf("%q needs its module: write %s", strings.Clone(member), strings.Join(names, " or "))
}

// MemberName returns the name that RFC 7951 gives n under its parent.
func (n *Node) MemberName() string {
	if n.Module == n.Parent.Module {
		return n.Name
	}
	return n.Module.Name + ":" + n.Name
}

// Ancestor returns the data node at that depth above n, or n itself at its own depth.
func (n *Node) Ancestor(depth int) *Node {
	for n.Depth > depth {
		n = n.Parent
	}
	return n
}

// String returns the node's path in the schema.
func (n *Node) String() string {
	switch n.Depth {
	case 0:
		return "/"
	case 1:
		return "/" + n.MemberName()
	}
	return n.Parent.String() + "/" + n.MemberName()
}
