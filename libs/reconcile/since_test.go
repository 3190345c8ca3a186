package reconcile_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/reconcile"
)

func TestSinceAdvancesWithAnIntentOrATakeoverAndNothingElse(t *testing.T) {
	var since atomic.Pointer[time.Time]
	var runs atomic.Int32
	service := host.Service{Name: "dns", Setup: func(env *host.Env) error {
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.DNSRecord]{
			Reconcile: func(_ context.Context, run *reconcile.Run[*v1alpha1.DNSRecord]) error {
				since.Store(new(run.Since()))
				runs.Add(1)
				run.After(time.Millisecond)
				return nil
			},
		})
		return nil
	}}
	s := hosttest.New(t)
	replica := s.Start(service)
	apply := func(address string) {
		s.Converge(&v1alpha1.DNSRecord{
			Metadata: &v1alpha1.ObjectMeta{Name: "www"},
			Spec:     &v1alpha1.DNSRecordSpec{Provider: "builtin", Zone: "example.com", RecordName: "www", Addresses: []string{address}},
		})
	}
	apply("192.0.2.1")
	for i, step := range []struct {
		do       func()
		advances bool
	}{{func() {}, false}, {func() { apply("192.0.2.2") }, true}, {func() { replica.Stop(); s.Start(service) }, true}} {
		before := time.Now()
		step.do()
		seen := runs.Load()
		bustest.Eventually(t, "two more runs", func() bool { return runs.Load() > seen+1 })
		if got := *since.Load(); got.After(before) != step.advances {
			t.Errorf("step %d began at %v, and Since is %v", i, before, got)
		}
	}
}
