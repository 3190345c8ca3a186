// Package xpath parses XPath 1.0 with YANG's functions. YANG binds no variables, so every
// expression has a static type, and an expression that parses can be evaluated.
package xpath

// Type is the type of an expression's result.
type Type uint8

// The four types of XPath 1.0.
const (
	NodeSet Type = iota
	Boolean
	Number
	String
)

// Expr is one of *Path, *Binary, *Call, Literal and Numeral.
type Expr interface {
	// Type returns the static type of the result.
	Type() Type
}

// Literal is a quoted string.
type Literal string

// Numeral is a number as written, so that comparisons with 64-bit values can be exact.
type Numeral string

// Binary applies an operator, spelled as in XPath. A negation is a multiplication by -1.
type Binary struct {
	Op          string
	Left, Right Expr
}

// Call applies a function. An omitted argument that stands for the context node is filled in.
type Call struct {
	Name string
	Args []Expr
}

// Path starts at the result of Start narrowed by Filters, at the root, or else at the context node.
type Path struct {
	Start    Expr
	Filters  []Expr
	Absolute bool
	Steps    []Step
}

// Step moves along an axis and keeps the nodes that pass its test and predicates.
type Step struct {
	Axis         Axis
	Test         Test
	Prefix, Name string
	Predicates   []Expr
}

// Axis is a direction in the tree.
type Axis uint8

// The axes. Configuration has no attribute or namespace nodes, so both of those axes are Nowhere.
const (
	Child Axis = iota
	Parent
	Self
	Descendant
	DescendantOrSelf
	Ancestor
	AncestorOrSelf
	FollowingSibling
	PrecedingSibling
	Following
	Preceding
	Nowhere
)

var axes = map[string]Axis{
	"child": Child, "parent": Parent, "self": Self, "descendant": Descendant, "descendant-or-self": DescendantOrSelf,
	"ancestor": Ancestor, "ancestor-or-self": AncestorOrSelf, "following-sibling": FollowingSibling,
	"preceding-sibling": PrecedingSibling, "following": Following, "preceding": Preceding,
	"attribute": Nowhere, "namespace": Nowhere,
}

// Test is the kind of a step's node test.
type Test uint8

// The node tests. Never stands for comment() and processing-instruction().
const (
	Named Test = iota
	Wildcard
	AnyNode
	Text
	Never
)

var nodeTypes = map[string]Test{"node": AnyNode, "text": Text, "comment": Never, "processing-instruction": Never}

// Type implements Expr.
func (Literal) Type() Type { return String }

// Type implements Expr.
func (Numeral) Type() Type { return Number }

// Type implements Expr.
func (*Path) Type() Type { return NodeSet }

// Type implements Expr.
func (c *Call) Type() Type { return functions[c.Name].result }

// Type implements Expr.
func (b *Binary) Type() Type {
	switch b.Op {
	case "|":
		return NodeSet
	case "+", "-", "*", "div", "mod":
		return Number
	}
	return Boolean
}

// Walk calls visit for e and every expression inside it.
func Walk(e Expr, visit func(Expr)) {
	visit(e)
	each := func(list ...Expr) {
		for _, e := range list {
			if e != nil {
				Walk(e, visit)
			}
		}
	}
	switch e := e.(type) {
	case *Binary:
		each(e.Left, e.Right)
	case *Call:
		each(e.Args...)
	case *Path:
		each(e.Start)
		each(e.Filters...)
		for _, s := range e.Steps {
			each(s.Predicates...)
		}
	}
}
