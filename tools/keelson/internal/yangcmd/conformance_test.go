//go:build conformance

package yangcmd_test

import (
	"os"
	"strings"
	"testing"
)

func TestConformanceSDCExamples(t *testing.T) {
	data := os.Getenv("KEELSON_TESTDATA")
	if data == "" {
		t.Fatal("set KEELSON_TESTDATA to the folder of public test data")
	}
	model := " --schema " + data + "/yang/srlinux --module srl_nokia-interfaces --module srl_nokia-interfaces-vlans"
	merged, notes := execute("merge -f "+data+"/manifests/sdc"+model, "")
	for _, want := range []string{
		`{"name":"system0","description":"k8s-system0-dummy","admin-state":"enable"}`,
		`{"index":4,"type":"srl_nokia-interfaces:bridged","srl_nokia-interfaces-vlans:vlan":{"encap":{"single-tagged":{"vlan-id":4}}}}`,
	} {
		if !strings.Contains(merged, want) {
			t.Errorf("%s is not in %s\n%s", want, merged, notes)
		}
	}
	if _, complaint := execute("validate -"+model, merged); complaint != "" {
		t.Error(complaint)
	}
}
