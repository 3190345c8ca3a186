// Package deploy holds the manifests that a Kubernetes cluster needs for the bridge.
package deploy

import (
	"embed"
	"strings"
)

//go:embed crds/*.yaml
var crds embed.FS

// BridgeRBAC is the bridge's namespace, ServiceAccount, ClusterRole and binding, as YAML.
//
//go:embed rbac/bridge.yaml
var BridgeRBAC string

// The ServiceAccount that BridgeRBAC makes.
const (
	BridgeNamespace = "keelson-system"
	BridgeAccount   = "keelson-bridge"
)

// CRDs returns every CustomResourceDefinition as one YAML stream.
func CRDs() string {
	var all strings.Builder
	// Embedded files cannot fail to be read.
	entries, _ := crds.ReadDir("crds")
	for _, entry := range entries {
		text, _ := crds.ReadFile("crds/" + entry.Name())
		all.Write(text)
	}
	return all.String()
}
