//go:build conformance

package netconfig_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/tools/lab/netdevice"
)

func TestConformanceSDCExamplesApplyUnchangedOnSRLinux(t *testing.T) {
	r, data := newRig(t), os.Getenv("KEELSON_TESTDATA")
	models := os.DirFS(filepath.Join(data, "yang", "srlinux"))
	// These are the modules that SDC's Schema selects.
	var modules []string
	r.must(fs.WalkDir(models, "srl_nokia/models", func(name string, _ fs.DirEntry, err error) error {
		if text, _ := fs.ReadFile(models, name); bundle.ModuleName(string(text)) != "" && !strings.Contains(name, "tools") {
			modules = append(modules, bundle.ModuleName(string(text)))
		}
		return err
	}))
	s, err := schema.Load(models, schema.Options{Modules: modules})
	r.must(err)
	b := serve(t, netdevice.NewInstant(s), "")
	r.push("switch", models, &v1alpha1.SchemaSpec{Modules: modules})
	r.apply(target("dev1", "sdcio.dev/region: us-east", b))
	for _, name := range []string{"config.yaml", "config-orphan.yaml", "configset.yaml"} {
		text, err := os.ReadFile(filepath.Join(data, "manifests", "sdc", name))
		r.must(err)
		r.apply(string(text))
	}
	running := func() string {
		text, err := b.Read(bustest.Context(t), "/")
		r.must(err)
		return text
	}
	r.contains(running(), `"description":"k8s-system0-dummy"`, `"description":"intent1"`, `"single-tagged":{"vlan-id":4}`)
	r.Remove(key("config", "test"), key("configset", "intent1"))
	r.Remove(key("config", "test-orphan"))
	if got := running(); got != `{"srl_nokia-interfaces:interface":[{"name":"system0","description":"k8s-system0-dummy","admin-state":"enable"}]}` {
		t.Errorf("the device is left with %s", got)
	}
}
