package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Identity is a YANG identity.
type Identity struct {
	Module *Module
	Name   string
	// Qualified is module:name, the canonical text of a value that refers to the identity.
	Qualified string

	source    *statement
	ancestors map[*Identity]bool
	disabled  bool
}

// DerivedFrom reports whether base is a direct or indirect base of the identity.
func (id *Identity) DerivedFrom(base *Identity) bool { return id.ancestors[base] }

// Identity returns the module's identity of that name, or nil.
func (m *Module) Identity(name string) *Identity { return m.identities[name] }

// Identity returns the identity that a value of an identityref refers to, or nil for other values.
func (v Value) Identity() *Identity {
	if v.Type == nil || v.Type.Base != Identityref {
		return nil
	}
	return v.Type.bases[0].Module.Schema.Identity(v.Text)
}

// Identity returns the identity that is written module:name, or nil.
func (s *Schema) Identity(qualified string) *Identity {
	if module, name := splitName(qualified); s.Module(module) != nil {
		return s.Module(module).Identity(name)
	}
	return nil
}

// Identities returns the identities that an identityref accepts, in order of module and name.
func (t *Type) Identities() []*Identity {
	var list []*Identity
	for _, m := range t.bases[0].Module.Schema.Modules {
		for _, name := range sortedKeys(m.identities) {
			if id := m.identities[name]; t.admits(id) {
				list = append(list, id)
			}
		}
	}
	return list
}

func (t *Type) admits(id *Identity) bool {
	return id != nil && !id.disabled && !slices.ContainsFunc(t.bases, func(base *Identity) bool { return !id.DerivedFrom(base) })
}

func (t *Type) parseIdentity(leaf *Node, lit Literal) (string, error) {
	prefix, name := splitName(lit.Text)
	module := lit.module(leaf, prefix)
	if module != nil && !strings.HasPrefix(lit.Text, ":") && t.admits(module.Identity(name)) {
		return module.Identity(name).Qualified, nil
	}
	var matches []string
	for _, m := range leaf.Module.Schema.Modules {
		if id := m.Identity(name); t.admits(id) {
			matches = append(matches, id.Qualified)
		}
	}
	switch {
	case len(matches) == 0:
		return "", fmt.Errorf("is not an identity derived from %s", t.bases[0].Qualified)
	case len(matches) == 1 && lit.Loose && name == lit.Text:
		return matches[0], nil
	}
	return "", errors.New("needs the identity's module: write " + strings.Join(matches, " or "))
}

func (c *compiler) collectIdentities() {
	var all []*Identity
	for _, m := range c.schema.Modules {
		m.identities = map[string]*Identity{}
		for s := range c.body(m).all("identity") {
			if m.identities[s.arg] != nil {
				s.refuse("identity %q is defined twice", s.arg)
			}
			id := &Identity{Module: m, Name: s.arg, Qualified: m.Name + ":" + s.arg, source: s, disabled: !c.supported(s.subs)}
			m.identities[s.arg] = id
			all = append(all, id)
		}
	}
	for _, id := range all {
		c.inherit(id)
	}
}

func (c *compiler) inherit(id *Identity) {
	if id.ancestors != nil {
		return
	}
	defer c.enter(id.source)()
	ancestors := map[*Identity]bool{}
	for _, base := range basesOf(id.source) {
		c.inherit(base)
		ancestors[base] = true
		for a := range base.ancestors {
			ancestors[a] = true
		}
	}
	if len(ancestors) > MaxDepth {
		id.source.refuse("identity %q has more than %d direct and indirect bases", id.Name, MaxDepth)
	}
	id.ancestors = ancestors
}

func basesOf(s *statement) []*Identity {
	var bases []*Identity
	for base := range s.subs.all("base") {
		module, name := base.resolve(base.arg)
		if module.Identity(name) == nil {
			base.refuse("module %s has no identity %q", module.Name, name)
		}
		bases = append(bases, module.Identity(name))
	}
	return bases
}
