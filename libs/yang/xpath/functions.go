package xpath

type signature struct {
	result   Type
	min, max int
	// nodes: the first argument must be a node-set. context: it defaults to the context node.
	nodes, context bool
}

// XPath 1.0 section 4 and RFC 7950 section 10.
var functions = map[string]signature{
	"last":                 {result: Number},
	"position":             {result: Number},
	"count":                {result: Number, min: 1, max: 1, nodes: true},
	"id":                   {result: NodeSet, min: 1, max: 1},
	"local-name":           {result: String, max: 1, nodes: true, context: true},
	"namespace-uri":        {result: String, max: 1, nodes: true, context: true},
	"name":                 {result: String, max: 1, nodes: true, context: true},
	"string":               {result: String, max: 1, context: true},
	"concat":               {result: String, min: 2, max: MaxLength},
	"starts-with":          {result: Boolean, min: 2, max: 2},
	"contains":             {result: Boolean, min: 2, max: 2},
	"substring-before":     {result: String, min: 2, max: 2},
	"substring-after":      {result: String, min: 2, max: 2},
	"substring":            {result: String, min: 2, max: 3},
	"string-length":        {result: Number, max: 1, context: true},
	"normalize-space":      {result: String, max: 1, context: true},
	"translate":            {result: String, min: 3, max: 3},
	"boolean":              {result: Boolean, min: 1, max: 1},
	"not":                  {result: Boolean, min: 1, max: 1},
	"true":                 {result: Boolean},
	"false":                {result: Boolean},
	"lang":                 {result: Boolean, min: 1, max: 1},
	"number":               {result: Number, max: 1, context: true},
	"sum":                  {result: Number, min: 1, max: 1, nodes: true},
	"floor":                {result: Number, min: 1, max: 1},
	"ceiling":              {result: Number, min: 1, max: 1},
	"round":                {result: Number, min: 1, max: 1},
	"current":              {result: NodeSet},
	"re-match":             {result: Boolean, min: 2, max: 2},
	"deref":                {result: NodeSet, min: 1, max: 1, nodes: true},
	"derived-from":         {result: Boolean, min: 2, max: 2, nodes: true},
	"derived-from-or-self": {result: Boolean, min: 2, max: 2, nodes: true},
	"enum-value":           {result: Number, min: 1, max: 1, nodes: true},
	"bit-is-set":           {result: Boolean, min: 2, max: 2, nodes: true},
}

// call reads the arguments that follow an opening parenthesis, and checks them.
func (p *parser) call(name string) Expr {
	sig, ok := functions[name]
	if !ok {
		p.fail("unknown function %s()", name)
	}
	c := &Call{Name: name}
	if !p.take(")") {
		for more := true; more; more = p.take(",") {
			c.Args = append(c.Args, p.expr())
		}
		p.expect(")")
	}
	if len(c.Args) < sig.min || len(c.Args) > sig.max {
		p.fail("%s() cannot take %d arguments", name, len(c.Args))
		return c
	}
	if sig.context && len(c.Args) == 0 {
		c.Args = []Expr{&Path{Steps: []Step{{Axis: Self, Test: AnyNode}}}}
	}
	if sig.nodes {
		p.needNodes(c.Args[0], name+"()")
	}
	return c
}
