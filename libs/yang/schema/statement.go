package schema

import (
	"fmt"
	"iter"
	"strings"

	goyang "github.com/openconfig/goyang/pkg/yang"

	"keelson.dev/keelson/libs/yang/xpath"
)

// A statement knows its file and its parent, so it resolves its own names wherever a uses,
// refine or deviation has carried it.
type statement struct {
	keyword, arg string
	subs         statements
	parent       *statement
	file         *file
	// definitions holds the typedefs and groupings directly inside.
	definitions map[definition]*statement
	// syntax is set for must, when and path.
	syntax xpath.Expr
	// ordinal is the place among the substatements of the parent.
	ordinal int
}

type definition struct{ keyword, name string }

type statements []*statement

func (list statements) all(keyword string) iter.Seq[*statement] {
	return func(yield func(*statement) bool) {
		for _, s := range list {
			if s.keyword == keyword && !yield(s) {
				return
			}
		}
	}
}

func (list statements) first(keyword string) *statement {
	for s := range list.all(keyword) {
		return s
	}
	return nil
}

func (list statements) arg(keyword string) string {
	if s := list.first(keyword); s != nil {
		return s.arg
	}
	return ""
}

// A refusal unwinds the deeply recursive compiler up to Load, which returns it as an error.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

func (s *statement) refuse(format string, args ...any) {
	refuse("%s: %w", s.reparsed().Location(), fmt.Errorf(format, args...))
}

// reparsed finds the statement's position for an error. Keeping goyang's trees for that would
// double the memory that loading takes.
func (s *statement) reparsed() *goyang.Statement {
	if s.parent != nil {
		return s.parent.reparsed().SubStatements()[s.ordinal]
	}
	// The text has parsed before.
	tops, _ := goyang.Parse(s.file.text, s.file.name)
	return tops[0]
}

func (s *statement) isExtension() bool { return strings.Contains(s.keyword, ":") }

func splitName(qualified string) (prefix, name string) {
	if prefix, name, ok := strings.Cut(qualified, ":"); ok {
		return prefix, name
	}
	return "", qualified
}

// imported returns the module file that a prefix stands for at s.
func (s *statement) imported(prefix string) *file {
	f := s.file.prefixes[prefix]
	if f == nil {
		s.refuse("no import has the prefix %q", prefix)
	}
	return f
}

// resolve splits a possibly prefixed name into its module and local name.
func (s *statement) resolve(qualified string) (*Module, string) {
	prefix, name := splitName(qualified)
	return s.imported(prefix).module, name
}

// definition finds the typedef or grouping that the argument of s names.
func (s *statement) definition(keyword string) *statement {
	prefix, name := splitName(s.arg)
	wanted, home := definition{keyword, name}, s.imported(prefix)
	if home == s.imported("") {
		for scope := s.parent; scope != nil; scope = scope.parent {
			if d := scope.definitions[wanted]; d != nil {
				return d
			}
		}
	}
	for _, part := range home.parts {
		if d := part.top.definitions[wanted]; d != nil {
			return d
		}
	}
	s.refuse("module %s has no %s %q", home.top.arg, keyword, name)
	return nil
}

func (f *file) convert(source *goyang.Statement, parent *statement, ordinal int) *statement {
	// Copies, unlike slices of the text, do not keep the whole file alive in a Schema.
	s := &statement{keyword: strings.Clone(source.Keyword), arg: strings.Clone(source.Argument), parent: parent, file: f, ordinal: ordinal}
	if s.isExtension() {
		return s
	}
	s.checkForm(source.HasArgument)
	for i, sub := range source.SubStatements() {
		c := f.convert(sub, s, i)
		if c.keyword == "description" || c.keyword == "reference" {
			continue
		}
		if c.keyword == "typedef" || c.keyword == "grouping" {
			s.define(c)
		}
		s.subs = append(s.subs, c)
	}
	s.checkSubstatements()
	if s.keyword == "must" || s.keyword == "when" || s.keyword == "path" {
		s.parseXPath()
	}
	return s
}

// dissolve cuts a statement tree apart, so that the few statements that a Schema keeps for their
// prefixes do not keep the text of every module alive.
func (s *statement) dissolve() {
	for _, sub := range s.subs {
		sub.dissolve()
	}
	*s = statement{file: s.file}
}

func (s *statement) define(d *statement) {
	key := definition{d.keyword, d.arg}
	if s.definitions[key] != nil {
		d.refuse("%s %q is defined twice", d.keyword, d.arg)
	}
	if s.definitions == nil {
		s.definitions = map[definition]*statement{}
	}
	s.definitions[key] = d
}
