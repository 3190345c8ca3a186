package inbox

import (
	"testing"
	"time"

	"keelson.dev/keelson/libs/usage"
)

func TestSamplesAreForgottenByWhenTheyCameAndRepeatsAreNoNews(t *testing.T) {
	var in Inbox
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	current := usage.Sample{Pod: "p", Container: "c", Time: noon, MemoryBytes: new(100.0)}
	backfilled := usage.Sample{Pod: "p", Container: "c", Time: noon.Add(-48 * time.Hour), CPUCores: new(1.0)}
	if !in.Add("t", current, noon) || in.Add("t", current, noon) || !in.Add("t", backfilled, noon.Add(time.Hour)) {
		t.Error("only a sample in a new slot is news here")
	}
	in.Forget(noon.Add(time.Hour))
	if got := in.Get("t", "p"); len(got) != 1 || len(got[0].Points) != 1 || got[0].Points[0].CPU != 1 || got[0].Points[0].Memory >= 0 {
		t.Errorf("left: %+v", got)
	}
	if in.Forget(noon.Add(2 * time.Hour)); len(in.pods) != 0 {
		t.Errorf("left: %+v", in.pods)
	}
}
