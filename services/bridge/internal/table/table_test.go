package table

import (
	"testing"
	"testing/synctest"
	"time"

	"keelson.dev/keelson/libs/api"
)

func TestAKeyLingersForItsTimeAfterItLastWent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, key := New[int](), api.Key{Name: "a"}
		kept := from.Lingering(time.Minute)
		for i, step := range []struct {
			set  int
			wait time.Duration
			want int
		}{{1, 0, 1}, {0, 40 * time.Second, 1}, {2, 0, 2}, {0, 40 * time.Second, 2}, {3, time.Hour, 3}, {0, 61 * time.Second, 0}} {
			from.Set(key, step.set)
			time.Sleep(step.wait)
			if got := kept.Get(key); got != step.want {
				t.Errorf("step %d: got %d, want %d", i, got, step.want)
			}
		}
	})
}
