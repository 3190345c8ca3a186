package schema

import (
	"keelson.dev/keelson/libs/yang/pattern"
	"keelson.dev/keelson/libs/yang/xpath"
)

// parseXPath runs as a file is read, so expressions in state data, operations and unused
// groupings are checked too.
func (s *statement) parseXPath() {
	var err error
	if s.syntax, err = xpath.Parse(s.arg); err != nil {
		s.refuse("%s %.200q: %w", s.keyword, s.arg, err)
	}
	xpath.Walk(s.syntax, func(e xpath.Expr) {
		if call, ok := e.(*xpath.Call); ok && call.Name == "re-match" {
			if text, ok := call.Args[1].(xpath.Literal); ok {
				if _, err := pattern.Compile(string(text)); err != nil {
					s.refuse("%s: %w", s.keyword, err)
				}
			}
		}
	})
}

func (c *compiler) expression(s *statement, n *Node) *Expr {
	c.checkPrefixes(s, n.Config)
	return &Expr{Text: s.arg, Syntax: s.syntax, Message: s.subs.arg("error-message"), origin: s, local: n.Module}
}

// checkPrefixes refuses unknown prefixes in an expression and, if asked, implements the modules that it reaches.
func (c *compiler) checkPrefixes(s *statement, implement bool) {
	xpath.Walk(s.syntax, func(e xpath.Expr) {
		path, ok := e.(*xpath.Path)
		if !ok {
			return
		}
		for _, step := range path.Steps {
			if home := s.imported(step.Prefix); implement && step.Prefix != "" {
				c.implement(home.module)
			}
		}
	})
}
