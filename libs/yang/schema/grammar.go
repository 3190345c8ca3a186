package schema

import (
	"slices"
	"strings"
	"sync"
)

const (
	described   = " description? reference? "
	versioned   = described + "status? "
	conditional = versioned + "if-feature when? "
	restriction = described + "error-message? error-app-tag? "
	dataNodes   = " container leaf leaf-list list choice anydata anyxml "
	scope       = dataNodes + "uses typedef grouping "
	operations  = " action notification "
	bounded     = " min-elements? max-elements? "
	moduleBody  = scope + described + "yang-version? import include organization? contact? revision " +
		"extension feature identity augment rpc notification deviation "
)

// The substatements of RFC 7950 section 14: "?" marks at most one, "!" exactly one.
// A keyword that only appears on the right takes none.
var substatements = map[string]string{
	"module":       moduleBody + "namespace! prefix!",
	"submodule":    moduleBody + "belongs-to!",
	"belongs-to":   "prefix!",
	"import":       described + "prefix! revision-date?",
	"include":      described + "revision-date?",
	"revision":     described,
	"extension":    versioned + "argument?",
	"argument":     "yin-element?",
	"feature":      versioned + "if-feature",
	"identity":     versioned + "if-feature base",
	"typedef":      versioned + "type! units? default?",
	"type":         "base bit enum fraction-digits? length? path? pattern range? require-instance? type",
	"range":        restriction,
	"length":       restriction,
	"pattern":      restriction + "modifier?",
	"must":         restriction,
	"when":         described,
	"enum":         versioned + "if-feature value?",
	"bit":          versioned + "if-feature position?",
	"grouping":     versioned + scope + operations,
	"container":    conditional + scope + operations + "must presence? config?",
	"list":         conditional + scope + operations + bounded + "must key? unique config? ordered-by?",
	"leaf":         conditional + "type! units? must default? config? mandatory?",
	"leaf-list":    conditional + bounded + "type! units? must default config? ordered-by?",
	"anydata":      conditional + "must config? mandatory?",
	"anyxml":       conditional + "must config? mandatory?",
	"choice":       conditional + dataNodes + "case default? config? mandatory?",
	"case":         conditional + dataNodes + "uses",
	"uses":         conditional + "refine augment",
	"refine":       described + bounded + "if-feature must presence? default config? mandatory?",
	"augment":      conditional + dataNodes + operations + "uses case",
	"rpc":          versioned + "if-feature typedef grouping input? output?",
	"action":       versioned + "if-feature typedef grouping input? output?",
	"input":        scope + "must",
	"output":       scope + "must",
	"notification": versioned + scope + "if-feature must",
	"deviation":    described + "deviate",
	"deviate":      bounded + "type? units? must unique default config? mandatory?",
}

type grammarRule struct {
	// single has an entry for each allowed substatement, true if it may not repeat.
	single   map[string]bool
	required []string
}

var grammar = sync.OnceValue(func() map[string]grammarRule {
	rules := map[string]grammarRule{}
	for keyword, list := range substatements {
		rule := grammarRule{single: map[string]bool{}}
		for word := range strings.FieldsSeq(list) {
			name := strings.TrimRight(word, "?!")
			rule.single[name] = name != word
			if strings.HasSuffix(word, "!") {
				rule.required = append(rule.required, name)
			}
		}
		rules[keyword] = rule
	}
	return rules
})

var fixedArguments = map[string][]string{
	"config": {"true", "false"}, "mandatory": {"true", "false"}, "require-instance": {"true", "false"},
	"ordered-by": {"user", "system"}, "status": {"current", "deprecated", "obsolete"}, "modifier": {"invert-match"},
	"yang-version": {"1", "1.1"}, "deviate": {"not-supported", "add", "replace", "delete"},
}

func (s *statement) checkForm(hasArgument bool) {
	if s.parent != nil {
		if _, ok := grammar()[s.parent.keyword].single[s.keyword]; !ok {
			s.refuse("%q is not a statement that %s can hold", s.keyword, s.parent.keyword)
		}
	}
	if !hasArgument && s.keyword != "input" && s.keyword != "output" {
		s.refuse("%s needs an argument", s.keyword)
	}
	if allowed := fixedArguments[s.keyword]; allowed != nil && !slices.Contains(allowed, s.arg) {
		s.refuse("%s is %q, but must be %s", s.keyword, s.arg, strings.Join(allowed, " or "))
	}
	_, isNode := kinds[s.keyword]
	if named := isNode || s.parent == nil || s.keyword == "identity"; named && hasArgument && !isIdentifier(s.arg) {
		s.refuse("%q is not a valid name for a %s", s.arg, s.keyword)
	}
}

func (s *statement) checkSubstatements() {
	rule := grammar()[s.keyword]
	for _, sub := range s.subs {
		if rule.single[sub.keyword] && s.subs.first(sub.keyword) != sub {
			sub.refuse("%s %q has more than one %s", s.keyword, s.arg, sub.keyword)
		}
	}
	for _, keyword := range rule.required {
		if s.subs.first(keyword) == nil {
			s.refuse("%s %q has no %s", s.keyword, s.arg, keyword)
		}
	}
}

func isIdentifier(s string) bool {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return s != "" && strings.Contains(first, s[:1]) && strings.TrimLeft(s, first+"0123456789-.") == ""
}
