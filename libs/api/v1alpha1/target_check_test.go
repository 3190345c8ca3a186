package v1alpha1_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
)

func TestNetworkManifestsThatAreRefused(t *testing.T) {
	const gnmi, netconf = "protocol: gnmi, schema: s, address: ", "protocol: netconf, schema: s, address: a, "
	for _, c := range [][3]string{
		{"Schema", `repositories: [{repoURL: "file:///models", ref: v1}]`, "repoURL: must be an https or http URL"},
		{"Schema", `repositories: [{repoURL: /models, ref: v1}]`, "repoURL: must be an https or http URL"},
		{"Schema", `repositories: [{repoURL: "https://u:p@git.example/m", ref: v1}]`, "without credentials"},
		{"Schema", `version: "1"`, "exactly one of"},
		{"Target", gnmi + `"unix:///run/x"`, "spec.address"},
		{"Target", gnmi + `"a:99999"`, "spec.address"},
		{"Target", gnmi + `a, tls: {skipVerify: true, plaintext: true}`, "only one of"},
		{"Target", gnmi + `a, sync: {interval: 1ms}`, "spec.sync.interval"},
		{"Target", gnmi + `a, confirmTimeout: soon`, "spec.confirmTimeout"},
		{"Target", netconf + `credentials: c, sync: {mode: onChange}`, "no sync mode but get"},
		{"Target", netconf + `ssh: {skipVerify: true}`, "spec.credentials: is required"},
		{"Config", `config: [{value: {}}]`, "must name the device"},
		{"ConfigSet", `config: [{value: {}}], target: {}`, "targetSelector"},
		{"ConfigSet", `config: [{value: {}}], target: {targetSelector: {matchExpressions: [{key: a, operator: In}]}}`, "matchExpressions[0]"},
	} {
		docs, err := document.Read("m", strings.NewReader(fmt.Sprintf("apiVersion: keelson.dev/v1alpha1\nkind: %s\nmetadata: {name: a}\nspec: {%s}", c[0], c[1])))
		if err == nil {
			_, err = manifest.Parse(docs, manifest.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}
