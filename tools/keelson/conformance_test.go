//go:build conformance

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestConformanceFlipopsExamplesAreAcceptedAsTheyAre(t *testing.T) {
	runScripts(t, "testdata/conformance", func(env *testscript.Env) {
		env.Setenv("FLIPOP", filepath.Join(os.Getenv("KEELSON_TESTDATA"), "manifests", "flipop"))
	})
}
