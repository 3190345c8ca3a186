package schema

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	goyang "github.com/openconfig/goyang/pkg/yang"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file is one revision of a module or submodule.
type file struct {
	name, text string
	top        *statement
	revision   string
	// prefixes maps the file's own prefix, the empty one and those of its imports to module files.
	prefixes map[string]*file
	// parts holds a module's own file and its submodules.
	parts  []*file
	module *Module
}

func (f *file) moduleOf(prefix string) *Module {
	if home := f.prefixes[prefix]; home != nil {
		return home.module
	}
	return nil
}

// A library finds modules among files, and parses only those that are needed.
type library struct {
	fsys  fs.FS
	label string
	// unread holds paths under the module name that their file names suggest.
	unread map[string][]string
	read   map[string][]*file
	linked []*file
	bytes  int
}

func openLibrary(fsys fs.FS, label string) *library {
	l := &library{fsys: fsys, label: label, unread: map[string][]string{}, read: map[string][]*file{}}
	err := fs.WalkDir(fsys, ".", func(p string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case p != "." && strings.HasPrefix(d.Name(), "."):
			if d.IsDir() {
				return fs.SkipDir
			}
		case !d.IsDir() && strings.EqualFold(path.Ext(p), ".yang"):
			name, _, _ := strings.Cut(strings.TrimSuffix(d.Name(), path.Ext(p)), "@")
			l.unread[name] = append(l.unread[name], p)
		}
		return nil
	})
	if err != nil {
		refuse("reading %s: %w", label, err)
	}
	if len(l.unread) == 0 {
		refuse("%s holds no .yang files", label)
	}
	return l
}

func (l *library) readNamed(name string) {
	for _, p := range l.unread[name] {
		f := l.parse(p)
		l.read[f.top.arg] = append(l.read[f.top.arg], f)
	}
	delete(l.unread, name)
}

func (l *library) readAll() {
	for _, name := range sortedKeys(l.unread) {
		l.readNamed(name)
	}
}

// find returns the wanted revision, or else the newest: vendors ship sets whose imports name
// revisions that they have since edited.
func (l *library) find(keyword, name, revision string) *file {
	if l.readNamed(name); l.read[name] == nil {
		l.readAll()
	}
	var best *file
	for _, f := range l.read[name] {
		switch {
		case f.top.keyword != keyword:
		case revision != "" && f.revision == revision:
			return f
		case best == nil || f.revision > best.revision:
			best = f
		}
	}
	return best
}

func (l *library) parse(p string) *file {
	name := path.Join(l.label, p)
	text := l.text(p, name)
	if line := lineTooDeep(text); line > 0 {
		refuse("%s:%d: statements are nested more than %d deep", name, line, MaxDepth)
	}
	tops, err := goyang.Parse(text, name)
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		refuse("%s", first)
	}
	if len(tops) != 1 || tops[0].Keyword != "module" && tops[0].Keyword != "submodule" {
		refuse("%s:1: a file must hold exactly one module or submodule", name)
	}
	f := &file{name: name, text: text}
	f.top = f.convert(tops[0], nil, 0)
	for r := range f.top.subs.all("revision") {
		f.revision = max(f.revision, r.arg)
	}
	return f
}

func (l *library) text(p, name string) string {
	in, err := l.fsys.Open(p)
	if err != nil {
		refuse("%s: %w", name, err)
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		refuse("%s: %w", name, err)
	}
	if len(data) > MaxFileBytes {
		refuse("%s is larger than %d MiB", name, MaxFileBytes>>20)
	}
	if l.bytes += len(data); l.bytes > MaxTotalBytes {
		refuse("the modules in %s are larger than %d MiB together", l.label, MaxTotalBytes>>20)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// lineTooDeep returns the line where braces nest past MaxDepth, or 0. goyang's parser recurses
// without a limit, so this runs first, and skips strings and comments as its lexer does.
func lineTooDeep(text string) int {
	depth, inWord := 0, false
	for i := 0; i < len(text); i++ {
		c, end := text[i], ""
		switch {
		case c == '{':
			if depth++; depth > MaxDepth {
				return 1 + strings.Count(text[:i], "\n")
			}
		case c == '}':
			depth = max(depth-1, 0)
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '\'':
			end = "'"
		case !inWord && strings.HasPrefix(text[i:], "//"):
			end = "\n"
		case !inWord && strings.HasPrefix(text[i:], "/*"):
			end = "*/"
		}
		if end != "" {
			n := strings.Index(text[i+1:], end)
			if n < 0 {
				return 0
			}
			i += n + len(end)
		}
		inWord = end == "" && strings.IndexByte(" \t\r\n;{}\"", c) < 0
	}
	return 0
}

// link resolves the imports and includes of a module's file. above holds the importers under way.
func (l *library) link(module *file, above []*file) {
	if module.parts != nil {
		return
	}
	above = append(above, module)
	module.parts = []*file{module}
	for i := 0; i < len(module.parts); i++ {
		f := module.parts[i]
		header := f.top
		if i > 0 {
			if header = f.top.subs.first("belongs-to"); header.arg != module.top.arg {
				header.refuse("submodule %s belongs to %s, but %s includes it", f.top.arg, header.arg, module.top.arg)
			}
		}
		f.prefixes = map[string]*file{"": module, header.subs.arg("prefix"): module}
		for s := range f.top.subs.all("include") {
			if !slices.ContainsFunc(module.parts, func(p *file) bool { return p.top.arg == s.arg }) {
				module.parts = append(module.parts, l.require("submodule", s))
			}
		}
		for s := range f.top.subs.all("import") {
			imported, prefix := l.require("module", s), s.subs.arg("prefix")
			if slices.Contains(above, imported) {
				s.refuse("modules %s and %s import each other", module.top.arg, s.arg)
			}
			if f.prefixes[prefix] != nil {
				s.refuse("the prefix %q is used twice", prefix)
			}
			f.prefixes[prefix] = imported
			l.link(imported, above)
		}
	}
	l.linked = append(l.linked, module)
}

func (l *library) require(keyword string, s *statement) *file {
	f := l.find(keyword, s.arg, s.subs.arg("revision-date"))
	if f == nil {
		s.refuse("%s %s is not in %s", keyword, s.arg, l.label)
	}
	return f
}
