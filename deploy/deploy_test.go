package deploy_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/deploy"
	"keelson.dev/keelson/libs/api"
)

func TestEveryKindHasACRDAndIsInTheBridgesRole(t *testing.T) {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(strings.NewReplacer("[", " ", "]", " ", ",", " ").Replace(deploy.BridgeRBAC)) {
		words[word] = true
	}
	for _, kind := range api.IntentKinds() {
		plural := kind.GetPlural()
		if !strings.Contains(deploy.CRDs(), "name: "+plural+"."+api.Group) {
			t.Errorf("%s has no CRD; run make generate", kind.Name)
		}
		if !words[plural] || !words[plural+"/status"] {
			t.Errorf("add %s and %[1]s/status to deploy/rbac/bridge.yaml", plural)
		}
	}
}
