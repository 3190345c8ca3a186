package sampler

import (
	"testing"
	"time"

	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/bridge/internal/facts"
)

func TestASampleGetsItsPodsOwnerAndItsContainersStart(t *testing.T) {
	pod := &facts.Fact{Owner: usage.Owner{Kind: "Job", Name: "once"}, Starts: []facts.Start{{Container: "app", At: 100}, {Container: "mesh", At: 200}}}
	got := usage.Sample{Container: "app"}
	describe(&got, pod)
	if want := (usage.Sample{Container: "app", Owner: pod.Owner, StartedAt: time.Unix(100, 0).UTC()}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if amount("") != nil || *amount("250000000n") != 0.25 {
		t.Error("a missing quantity must stay missing, and nanocores become cores")
	}
}
