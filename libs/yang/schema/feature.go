package schema

import (
	"slices"
	"strings"
)

func (c *compiler) collectFeatures() {
	for _, m := range c.schema.Modules {
		m.features = map[string]*statement{}
		for s := range c.body(m).all("feature") {
			m.features[s.arg] = s
		}
	}
}

// supported reports whether every if-feature in the list holds.
func (c *compiler) supported(list statements) bool {
	all := true
	for s := range list.all("if-feature") {
		all = c.holds(s) && all
	}
	return all
}

var parentheses = strings.NewReplacer("(", " ( ", ")", " ) ")

func (c *compiler) holds(s *statement) bool {
	value, known := c.features[s]
	if !known {
		e := &featureExpr{c: c, s: s, words: strings.Fields(parentheses.Replace(s.arg))}
		if value = e.or(0); len(e.words) > 0 {
			e.malformed()
		}
		c.features[s] = value
	}
	return value
}

// featureExpr evaluates the grammar of RFC 7950 section 7.20.2.
type featureExpr struct {
	c     *compiler
	s     *statement
	words []string
}

func (e *featureExpr) malformed() { e.s.refuse("if-feature %q is malformed", e.s.arg) }

func (e *featureExpr) take(word string) bool {
	if len(e.words) == 0 || e.words[0] != word {
		return false
	}
	e.words = e.words[1:]
	return true
}

func (e *featureExpr) or(depth int) bool {
	value := false
	for more := true; more; more = e.take("or") {
		term := e.factor(depth)
		for e.take("and") {
			term = e.factor(depth) && term
		}
		value = value || term
	}
	return value
}

func (e *featureExpr) factor(depth int) bool {
	switch {
	case len(e.words) == 0 || depth > MaxDepth:
		e.malformed()
	case e.take("not"):
		return !e.factor(depth + 1)
	case e.take("("):
		value := e.or(depth + 1)
		if !e.take(")") {
			e.malformed()
		}
		return value
	}
	module, name := e.s.resolve(e.words[0])
	e.words = e.words[1:]
	feature := module.features[name]
	if feature == nil {
		e.s.refuse("module %s has no feature %q", module.Name, name)
	}
	defer e.c.enter(feature)()
	enabled, restricted := e.c.enabledFeatures[module.Name]
	return e.c.supported(feature.subs) && (!restricted || slices.Contains(enabled, name))
}
