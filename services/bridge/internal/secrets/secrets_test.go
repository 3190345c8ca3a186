package secrets

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/bridge/internal/kube"
)

func TestDecide(t *testing.T) {
	plain := &shared{meta: &kube.Meta{UID: "u", ResourceVersion: "1"}}
	edited := &shared{meta: &kube.Meta{UID: "u", ResourceVersion: "2"}}
	taking := &shared{meta: &kube.Meta{UID: "u", ResourceVersion: "1", Annotations: map[string]string{kube.TakeOver: "true"}}}
	ours, theirs := message{seq: 5, live: true, version: plain.version(), sealKey: "k"}, message{seq: 5, live: true, sealKey: "k"}
	none, before, after := message{}, message{seq: 4, live: true}, message{seq: 6, live: true}

	for name, c := range map[string]struct {
		state
		want action
	}{
		"first use":                  {state{plain, true, none, none, "k"}, publish},
		"no key yet":                 {state{plain, true, none, none, ""}, nothing},
		"not referred to":            {state{plain, false, none, none, "k"}, nothing},
		"settled":                    {state{plain, true, ours, none, "k"}, nothing},
		"behind an old tombstone":    {state{plain, true, ours, before, "k"}, nothing},
		"its tombstone was erased":   {state{plain, true, ours, message{seq: 6}, "k"}, nothing},
		"edited":                     {state{edited, true, ours, none, "k"}, publish},
		"another key":                {state{plain, true, ours, none, "k2"}, publish},
		"wanted again":               {state{plain, true, ours, after, "k"}, publish},
		"deleted or unlabelled":      {state{nil, true, ours, none, "k"}, withdraw},
		"no longer referred to":      {state{plain, false, ours, before, "k"}, withdraw},
		"withdrawn":                  {state{nil, true, ours, after, "k"}, nothing},
		"a direct one":               {state{nil, false, theirs, none, "k"}, nothing},
		"a direct one is in the way": {state{plain, true, theirs, none, "k"}, refuse},
		"taking over":                {state{taking, true, theirs, none, "k"}, publish},
		"the direct one is deleted":  {state{plain, true, theirs, after, "k"}, publish},
	} {
		if got := c.decide(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAnErrorQuotesNoValue(t *testing.T) {
	if _, err := decode(api.Key{}, nil, []byte(`{"data":{"token":"hunter2!"}}`)); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
