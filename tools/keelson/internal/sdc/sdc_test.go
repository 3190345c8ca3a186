package sdc_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/tools/keelson/internal/sdc"
)

const inventory = `
{apiVersion: inv.sdcio.dev/v1alpha1, kind: Schema, metadata: {name: os-1}, spec: {provider: os, version: "1", repositories: [{repoURL: "https://git.example/m", ref: v1}]}}
---
{apiVersion: inv.sdcio.dev/v1alpha1, kind: TargetConnectionProfile, metadata: {name: g}, spec: {port: 6030, encoding: PROTO}}
---
{apiVersion: inv.sdcio.dev/v1alpha1, kind: TargetSyncProfile, metadata: {name: s}, spec: {sync: [{mode: onChange, paths: [/system]}]}}
---
apiVersion: inv.sdcio.dev/v1alpha1
kind: DiscoveryRule
metadata: {name: r}
spec:
  defaultSchema: {provider: os, version: "1"}
  addresses: [{address: 192.0.2.1, hostName: leaf}]
  targetConnectionProfiles: [{credentials: login, connectionProfile: g, syncProfile: s}]
  targetTemplate: {labels: {role: leaf}}
`

func fold(t *testing.T, text string) ([]document.Document, []string, error) {
	docs, err := document.Read("in.yaml", strings.NewReader("---"+text))
	if err != nil {
		t.Fatal(err)
	}
	return sdc.Fold(docs)
}

func TestARuleBecomesVerifiedTargets(t *testing.T) {
	docs, notes, err := fold(t, inventory)
	if err != nil {
		t.Fatal(err)
	}
	items, err := manifest.Parse(docs, manifest.Options{})
	if err != nil || len(items) != 2 || len(notes) != 1 {
		t.Fatal(items, notes, err)
	}
	const want = `"labels":{"inv.sdcio.dev/discovery-rule":"r","role":"leaf"}},"spec":{"address":"192.0.2.1:6030","protocol":"gnmi","encoding":"PROTO",` +
		`"credentials":"login","schema":"os-1","sync":{"mode":"onChange","interval":"60s","paths":["/system"]}}}`
	if got, _ := api.Marshal(items[1].Object); !strings.HasSuffix(string(got), want) {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeFoldedIsRefused(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"connectionProfile: g", "connectionProfile: h"}:        `TargetConnectionProfile "h" is not among the files`,
		{"  addresses:", "  prefixes: [{prefix: x}]\n  other:"}: "does not probe",
		{`version: "1"}`, `version: "2"}`}:                      "0 Schemas for os 2",
	} {
		if _, _, err := fold(t, strings.Replace(inventory, change[0], change[1], 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", change[1], err)
		}
	}
}
