package schema

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
)

// Limits on what Load accepts.
const (
	MaxFileBytes  = 16 << 20
	MaxTotalBytes = 256 << 20
	// MaxDepth bounds the nesting of statements, of nodes once groupings are expanded, and of typedefs.
	MaxDepth = 256
	// MaxNodes bounds the nodes and uses once groupings are expanded.
	MaxNodes = 2_000_000
	// MaxUnionMembers bounds the members of a union once nested unions are flattened.
	MaxUnionMembers = 1000
)

// Options selects what Load compiles.
type Options struct {
	// Modules names the modules to implement; none means all. A module that these augment,
	// deviate or reach in an expression is implemented too (RFC 7950 section 5.6.5).
	Modules []string
	// Features lists the enabled features by module. A module without an entry has them all.
	Features map[string][]string
	// Label is the folder that errors put before file names.
	Label string
}

// Load compiles the .yang files in fsys and its subfolders. Of several revisions of a module,
// the newest is implemented. An error names the file, the line and the cause.
func Load(fsys fs.FS, opts Options) (s *Schema, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			s, err = nil, r.error
		default:
			panic(r)
		}
	}()
	lib := openLibrary(fsys, cmp.Or(opts.Label, "."))
	names := opts.Modules
	if len(names) == 0 {
		lib.readAll()
		names = slices.DeleteFunc(sortedKeys(lib.read), func(name string) bool { return lib.find("module", name, "") == nil })
	}
	for _, name := range names {
		f := lib.find("module", name, "")
		if f == nil {
			refuse("module %s is not in %s", name, lib.label)
		}
		lib.link(f, nil)
	}
	c := newCompiler(lib.linked, opts.Features)
	for _, name := range names {
		c.implement(c.schema.Module(name))
	}
	// Which modules the expressions reach is known only once groupings are expanded.
	for c.grown {
		c.grown = false
		c.buildTree()
	}
	c.resolveLeaves()
	for _, revisions := range lib.read {
		for _, f := range revisions {
			f.top.dissolve()
			f.text = ""
		}
	}
	return c.schema, nil
}

type compiler struct {
	schema  *Schema
	sources map[*Module]*file
	// grown is set when another module has become implemented.
	grown bool

	enabledFeatures map[string][]string
	features        map[*statement]bool
	types           map[*statement]*Type
	patterns        map[string]*regexp.Regexp
	// open holds the groupings, typedefs, features and identities being expanded.
	open map[*statement]bool

	expanded int
	leaves   []pendingLeaf
}

func newCompiler(files []*file, features map[string][]string) *compiler {
	s := &Schema{byName: map[string]*Module{}, byNamespace: map[string]*Module{}}
	c := &compiler{
		schema: s, sources: map[*Module]*file{}, enabledFeatures: features, features: map[*statement]bool{},
		types: map[*statement]*Type{}, patterns: map[string]*regexp.Regexp{}, open: map[*statement]bool{},
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.top.arg, b.top.arg), cmp.Compare(b.revision, a.revision))
	})
	for _, f := range files {
		if f.module = s.byName[f.top.arg]; f.module != nil {
			continue
		}
		namespace := f.top.subs.first("namespace")
		if other := s.byNamespace[namespace.arg]; other != nil {
			namespace.refuse("module %s has the same namespace", other.Name)
		}
		m := &Module{Name: f.top.arg, Namespace: namespace.arg, Revision: f.revision, Schema: s}
		f.module, c.sources[m], s.byName[m.Name], s.byNamespace[m.Namespace] = m, f, m, m
		s.Modules = append(s.Modules, m)
	}
	c.collectFeatures()
	c.collectIdentities()
	return c
}

// body returns the top-level statements of a module and its submodules.
func (c *compiler) body(m *Module) statements {
	var list statements
	for _, part := range c.sources[m].parts {
		list = append(list, part.top.subs...)
	}
	return list
}

// enter guards the expansion of a definition against cycles, until the returned function is called.
func (c *compiler) enter(s *statement) (leave func()) {
	if c.open[s] {
		s.refuse("%s %q refers to itself", s.keyword, s.arg)
	}
	if len(c.open) >= MaxDepth {
		s.refuse("definitions are nested more than %d deep", MaxDepth)
	}
	c.open[s] = true
	return func() { delete(c.open, s) }
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
