//go:build conformance

package yang_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const yuma = "/usr/share/yuma"

func publicModels(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("KEELSON_TESTDATA") == "" {
		t.Fatal("set KEELSON_TESTDATA to the folder of public test data")
	}
	return filepath.Join(os.Getenv("KEELSON_TESTDATA"), "yang", name)
}

func onDisk(t *testing.T, files fs.FS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

var (
	submodule = regexp.MustCompile(`(?m)^\s*submodule\s+\S+\s*\{`)
	warnings  = regexp.MustCompile(`(?m)^libyang\[1\].*\n`)
)

// moduleFiles returns the modules under dir whose path matches a pattern, with their names.
// SR Linux's features come first, as yanglint needs.
func moduleFiles(t *testing.T, dir, pattern string) (files, names []string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".yang") || !wanted.MatchString(strings.TrimPrefix(path, dir)) {
			return err
		}
		text, err := os.ReadFile(path)
		if name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".yang"), "@"); name == "srl_nokia-features" {
			files, names = slices.Insert(files, 0, path), append(names, name)
		} else if !submodule.Match(text) {
			files, names = append(files, path), append(names, name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no modules match %s in %s: %v", pattern, dir, err)
	}
	return files, names
}

// yanglint returns its complaint about each document, empty for a valid one. Its shell loads the
// models once for all documents; an unknown command after each marks where the answer ends.
func yanglint(t *testing.T, dir string, files []string, documents [][]byte) []string {
	t.Helper()
	const separator = "YANGLINT[E]: Unknown command \"next\", type 'help' for more information.\n"
	work := t.TempDir()
	script := "searchpath " + dir + "\nadd -i -i"
	for i, file := range files {
		// The shell cuts a line at 4,096 bytes, so the modules get short names.
		link := fmt.Sprint(i, ".yang")
		if err := os.Symlink(file, filepath.Join(work, link)); err != nil {
			t.Fatal(err)
		}
		script += " " + link
	}
	script += "\nnext\n"
	for i, document := range documents {
		name := fmt.Sprint(i, ".json")
		if err := os.WriteFile(filepath.Join(work, name), document, 0o600); err != nil {
			t.Fatal(err)
		}
		script += "data -t config " + name + "\nnext\n"
	}
	cmd := exec.CommandContext(t.Context(), "yanglint")
	cmd.Dir, cmd.Stdin = work, strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	answers := strings.Split(string(out), separator)
	if err != nil || len(answers) != len(documents)+2 || strings.Contains(answers[0], "YANGLINT[E]") {
		t.Fatalf("yanglint gave %d answers for %d documents: %v\n%.2000s", len(answers)-2, len(documents), err, warnings.ReplaceAll(out, nil))
	}
	answers = answers[1 : len(documents)+1]
	for i, answer := range answers {
		if !strings.Contains(answer, "YANGLINT[E]") {
			answers[i] = ""
		}
	}
	return answers
}
