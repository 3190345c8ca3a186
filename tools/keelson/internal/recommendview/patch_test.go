package recommendview

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

func TestAdviceThatMayBeOfAnEarlierSpecIsNotPatched(t *testing.T) {
	for _, c := range []struct {
		observed  int
		validated string
		patched   bool
	}{{2, "True", true}, {2, "False", false}, {1, "True", false}} {
		obj := &v1alpha1.ResourceRecommend{}
		err := protojson.Unmarshal(fmt.Appendf(nil, `{"metadata":{"name":"web","generation":2},
			"spec":{"targetRef":{"kind":"Deployment","name":"db"}},"status":{"observedGeneration":%d,"conditions":[{"type":"Validated","status":%q}],
			"recommendResources":{"containerRecommendations":[{"containerName":"app","declaredIn":"containers","requests":{"target":{"cpu":"1"}}}]}}}`, c.observed, c.validated), obj)
		if err != nil {
			t.Fatal(err)
		}
		var out, notes strings.Builder
		err = Patches(&out, &notes, []Advice{{ResourceRecommend: obj}})
		if (err == nil) != c.patched || (out.Len() > 0) != c.patched || strings.Contains(notes.String(), "left out") == c.patched {
			t.Errorf("%+v: %v, with the patch %q and the notes %q", c, err, &out, &notes)
		}
	}
}
