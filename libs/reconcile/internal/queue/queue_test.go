package queue

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// rig runs keys that each take a second, and notes when they start.
type rig struct {
	*Queue[string]
	mu      sync.Mutex
	started map[string][]time.Duration
}

func newRig(workers int) *rig {
	r, zero := &rig{started: map[string][]time.Duration{}}, time.Now()
	r.Queue = New(workers, func(key string, _ Place, _ Priority) {
		r.mu.Lock()
		r.started[key] = append(r.started[key], time.Since(zero))
		r.mu.Unlock()
		time.Sleep(time.Second)
	})
	r.SetOpen(true)
	return r
}

func (r *rig) add(key, lane string, p Priority) { r.Add(key, Place{Lane: lane, Group: key}, p) }

func (r *rig) expect(t *testing.T, want map[string][]time.Duration) {
	t.Helper()
	time.Sleep(time.Hour)
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, times := range want {
		if !slices.Equal(r.started[key], times) {
			t.Errorf("%s started at %v, want %v", key, r.started[key], times)
		}
	}
}

func TestBusyLanesHoldUpNeitherAnotherLaneNorAFailover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(2)
		for lane := range 2 * lanesAtOnce {
			for i := range 20 {
				r.add(fmt.Sprint(lane, "/", i), fmt.Sprint(lane), Normal)
			}
		}
		r.add("other", "quiet", Normal)
		r.add("failover", "0", Urgent)
		r.add("0/19", "0", Urgent)
		r.expect(t, map[string][]time.Duration{"other": {0}, "failover": {0}, "0/19": {0}})
		if len(r.started) != 2*lanesAtOnce*20+2 {
			t.Errorf("%d keys ran", len(r.started))
		}
	})
}

func TestRetriesHaveWorkersOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(1)
		r.add("failing 1", "lane", Background)
		r.add("failing 2", "lane", Background)
		r.add("new", "lane", Normal)
		r.expect(t, map[string][]time.Duration{"failing 1": {0}, "failing 2": {time.Second}, "new": {0}})
	})
}

func TestWakeUpsCoalesceAndAGroupKeepsItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(8)
		for range 5 {
			r.add("woken", "lane", Normal)
		}
		for _, key := range []string{"first", "second", "third"} {
			r.Add(key, Place{Lane: key, Group: "name"}, Normal)
		}
		r.expect(t, map[string][]time.Duration{"woken": {0, time.Second}, "first": {0}, "second": {time.Second}, "third": {2 * time.Second}})
	})
}

func TestNothingStartsWhileTheQueueIsShut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(1)
		r.SetOpen(false)
		r.add("key", "lane", Urgent)
		time.Sleep(time.Minute)
		r.SetOpen(true)
		r.expect(t, map[string][]time.Duration{"key": {time.Minute}})
	})
}

func TestEveryKeyRunsAfterItsLastAddAndNeverBesideItsGroup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			var mu sync.Mutex
			owed, busy, overlaps := map[int]bool{}, map[string]bool{}, 0
			q := New(rapid.IntRange(1, 3).Draw(t, "workers"), func(key int, p Place, _ Priority) {
				mu.Lock()
				if delete(owed, key); busy[p.Group] || busy[fmt.Sprint("key ", key)] {
					overlaps++
				}
				busy[p.Group], busy[fmt.Sprint("key ", key)] = true, true
				mu.Unlock()
				time.Sleep(3 * time.Second)
				mu.Lock()
				busy[p.Group], busy[fmt.Sprint("key ", key)] = false, false
				mu.Unlock()
			})
			for range rapid.IntRange(1, 80).Draw(t, "steps") {
				key, names := rapid.IntRange(0, 6).Draw(t, "key"), rapid.SampledFrom([]string{"a", "b", "c"})
				mu.Lock()
				owed[key] = true
				mu.Unlock()
				q.Add(key, Place{names.Draw(t, "lane"), names.Draw(t, "group")}, Priority(rapid.IntRange(0, 2).Draw(t, "priority")))
				q.SetOpen(rapid.IntRange(0, 4).Draw(t, "open") > 0)
				time.Sleep(time.Duration(rapid.IntRange(0, 2).Draw(t, "pause")) * time.Second)
				synctest.Wait()
			}
			q.SetOpen(true)
			time.Sleep(time.Hour)
			q.Close()
			if len(owed)+overlaps+len(q.lanes)+len(q.groups)+q.Len() > 0 {
				t.Fatalf("never ran: %v; overlaps: %d; left over: %v, %v", owed, overlaps, q.lanes, q.groups)
			}
		})
	})
}
