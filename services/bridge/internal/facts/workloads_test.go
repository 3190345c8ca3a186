package facts

import (
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
)

func TestAContainersStartIsCachedAndNotPublished(t *testing.T) {
	fact, err := decode(api.Key{Kind: "pod", Cluster: "c", Namespace: "n", Name: "p"}, nil, []byte(`{
		"metadata":{"name":"p","ownerReferences":[{"kind":"Node","name":"a"},{"kind":"Job","name":"once","controller":true}]},
		"status":{"containerStatuses":[{"name":"app","state":{"running":{"startedAt":"1970-01-01T00:01:40Z"}}}]}}`))
	if err != nil || fact.Owner.Name != "once" || !slices.Equal(fact.Starts, []Start{{"app", 100}}) || strings.Contains(string(fact.data), "startedAt") {
		t.Errorf("got %+v as %s, %v", fact, fact.data, err)
	}
}
