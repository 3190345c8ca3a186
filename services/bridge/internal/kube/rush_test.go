package kube

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOthersGiveWayToABurstOfStatusesButNotToSteadyLoad(t *testing.T) {
	for writes, want := range map[int]time.Duration{0: 0, 11: 10*lull/2 + lull, 1000: rushLimit} {
		synctest.Test(t, func(t *testing.T) {
			var r rush
			done := make(chan struct{})
			go func() {
				defer close(done)
				for range writes {
					r.note()
					time.Sleep(lull / 2)
				}
			}()
			synctest.Wait()
			start := time.Now()
			if r.giveWay(t.Context()); time.Since(start) != want {
				t.Errorf("with %d writes it waited %s, want %s", writes, time.Since(start), want)
			}
			<-done
		})
	}
}
