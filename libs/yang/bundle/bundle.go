// Package bundle holds a set of YANG files as one value that can be stored and compiled anywhere.
package bundle

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/schema"
)

// Bundle gathers YANG files. The zero value is empty.
type Bundle struct {
	files map[string][]byte
	size  int
}

// IsYANG reports whether a path is that of a YANG file outside hidden folders.
func IsYANG(name string) bool {
	return strings.EqualFold(path.Ext(name), ".yang") && !strings.Contains("/"+name, "/.")
}

// Add reads a file into the bundle.
func (b *Bundle) Add(name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, schema.MaxFileBytes+1))
	switch b.size += len(data); {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case !fs.ValidPath(name):
		return fmt.Errorf("%q is not a plain relative path", name)
	case len(data) > schema.MaxFileBytes:
		return fmt.Errorf("%s is larger than %d MiB", name, schema.MaxFileBytes>>20)
	case b.size > schema.MaxTotalBytes:
		return fmt.Errorf("the YANG files are larger than %d MiB together", schema.MaxTotalBytes>>20)
	}
	if b.files == nil {
		b.files = map[string][]byte{}
	}
	b.files[name] = data
	return nil
}

// AddFS adds the YANG files of a folder and its subfolders.
func (b *Bundle) AddFS(fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || !IsYANG(name) {
			return err
		}
		f, err := fsys.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		return b.Add(name, f)
	})
}

// Archive returns the files as a zip archive, the same bytes for the same files.
func (b *Bundle) Archive() ([]byte, error) {
	if len(b.files) == 0 {
		return nil, errors.New("there are no .yang files")
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		f, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = f.Write(b.files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// Compile loads the files of an archive.
func Compile(archive []byte, opts schema.Options) (*yang.Model, error) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("reading the stored YANG files: %w", err)
	}
	return yang.Load(files, opts)
}

var moduleHead = regexp.MustCompile(`^\x{feff}?(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*(sub)?module\s+["']?([\w.-]+)`)

// ModuleName returns the name of the module in a file, or nothing for a submodule.
func ModuleName(text string) string {
	if m := moduleHead.FindStringSubmatch(text); m != nil && m[1] == "" {
		return m[2]
	}
	return ""
}
