package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/reconcile"
)

func TestAnUnchangedOutcomeWritesNothing(t *testing.T) {
	r := oneServer(t)
	var runs atomic.Int32
	r.hook(func(_ context.Context, run *recordRun) error {
		runs.Add(1)
		run.After(time.Millisecond)
		return nil
	})
	first := r.Start(r.dns())
	r.Converge(record("www", "192.0.2.1"))
	before := r.awaitCondition(keyOf("www"), api.Ready, api.ReasonReconciled)
	first.Stop()
	runs.Store(0)
	r.Start(r.dns())
	bustest.Eventually(t, "runs on the next owner", func() bool { return runs.Load() > 10 })
	if after, err := r.Record(bustest.Context(t), keyOf("www")); err != nil || after.Revision != before.Revision {
		t.Errorf("the revision went from %d to %+v, %v", before.Revision, after, err)
	}
}

func TestAPanicFailsOneObject(t *testing.T) {
	r := oneServer(t)
	r.hook(func(_ context.Context, run *recordRun) error {
		if run.Key().Name == "bad" {
			run.Object.Status.Published = &v1alpha1.PublishedRecord{Name: "half made"}
			panic("a value that may be secret")
		}
		return nil
	})
	r.Start(r.dns())
	r.Publish(record("bad", "192.0.2.1"))
	if data, _ := api.Marshal(r.awaitCondition(keyOf("bad"), api.Ready, "Panic").Object); strings.Contains(string(data), "half made") || strings.Contains(string(data), "secret") {
		t.Errorf("stored: %s", data)
	}
	r.Converge(record("good", "192.0.2.1"))
	r.hook(nil)
	r.AwaitReason(keyOf("bad"), api.ReasonReconciled)
}

func TestAStuckProviderOrNamespaceHoldsUpNoOther(t *testing.T) {
	r := oneServer(t)
	r.Config.Workers = 2
	var stuck atomic.Int32
	r.hook(func(ctx context.Context, run *recordRun) error {
		if strings.HasPrefix(run.Key().Name, "stuck") {
			stuck.Add(1)
			<-ctx.Done()
		}
		return ctx.Err()
	})
	r.Start(r.dns())
	for i := range 10 {
		r.Publish(record(fmt.Sprint("stuck", i), "192.0.2.1"))
	}
	bustest.Eventually(t, "all workers of the lane to be stuck", func() bool { return stuck.Load() >= 2 })
	otherProvider, otherNamespace := record("a", "192.0.2.1"), record("b", "192.0.2.1")
	otherProvider.Spec.Provider, otherNamespace.Metadata.Namespace = "other", "other"
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second) // Less than a run may take.
	defer cancel()
	if err := r.Wait(ctx, r.Publish(otherProvider, otherNamespace)...); err != nil {
		t.Error(err)
	}
}

type throttled struct{}

func (throttled) Error() string             { return "throttled" }
func (throttled) RetryAfter() time.Duration { return 700 * time.Millisecond }

func TestErrorsBecomeConditionsAndAreRetriedNoSoonerThanTheySay(t *testing.T) {
	r := oneServer(t)
	var mu sync.Mutex
	var calls []time.Time
	r.hook(func(_ context.Context, run *recordRun) error {
		if run.Key().Name == "stalled" {
			return reconcile.Stalled("NeedsAPerson", "ask the operator")
		}
		mu.Lock()
		defer mu.Unlock()
		if calls = append(calls, time.Now()); len(calls) == 1 {
			return fmt.Errorf("calling: %w", throttled{})
		}
		return nil
	})
	r.Start(r.dns())
	r.Converge(record("www", "192.0.2.1"))
	mu.Lock()
	if gap := calls[1].Sub(calls[0]); gap < (throttled{}).RetryAfter() {
		t.Errorf("retried after %s", gap)
	}
	mu.Unlock()
	if err := r.Wait(bustest.Context(t), r.Publish(record("stalled", "192.0.2.1"))...); err == nil || !strings.Contains(err.Error(), "NeedsAPerson: ask the operator") {
		t.Errorf("waiting gave %v", err)
	}
}

func TestARunCannotWriteOverANewerOwner(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		r := newRig(t, servers)
		r.Start(r.dns())
		r.Converge(record("www", "192.0.2.1"))
		rival := r.awaitCondition(keyOf("www"), api.Ready, api.ReasonReconciled)
		rival.Epoch, rival.Writer = rival.Epoch+3_600_000, "rival"
		claimed := make(chan error, 1)
		var once sync.Once
		r.hook(func(ctx context.Context, run *recordRun) (err error) {
			once.Do(func() {
				msg, _ := rival.Msg()
				_, _ = r.Conn.Append(context.WithoutCancel(ctx), msg)
				err = run.Claim(ctx)
				claimed <- err
			})
			return err
		})
		r.Converge(record("www", "192.0.2.2"))
		if err := <-claimed; err == nil {
			t.Error("the claim succeeded over the rival's record")
		}
		// The table showed that the shard is still this replica's, so it has outranked the rival.
		if now := r.awaitCondition(keyOf("www"), api.Ready, api.ReasonReconciled); now.Epoch <= rival.Epoch {
			t.Errorf("the epoch %d was written over %d", now.Epoch, rival.Epoch)
		}
	})
}

func TestAllReplicasWorkAndOneNameHasOneWorker(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		r := newRig(t, servers)
		var working sync.Map
		r.hook(func(ctx context.Context, run *recordRun) error {
			name := run.Object.GetSpec().GetRecordName()
			if _, busy := working.LoadOrStore(name, true); busy && ctx.Err() == nil {
				t.Errorf("two runs at once on %s", name)
			}
			bus.Sleep(ctx, time.Millisecond)
			working.Delete(name)
			return nil
		})
		for range 3 {
			r.Start(r.dns())
		}
		writers := map[string]bool{}
		// Each round renames every object, which mostly takes it to another replica.
		for round := 0; round < 2 || len(writers) < 3; round++ {
			var objects []api.Object
			for i := range 60 {
				obj := record(fmt.Sprint("r", i), "192.0.2.1")
				obj.Spec.RecordName = fmt.Sprint("n", round, "-", i/3)
				objects = append(objects, obj)
			}
			r.Converge(objects...)
			records, err := r.List(bustest.Context(t), api.Key{})
			if err != nil || round == 100 {
				t.Fatalf("round %d: only %v have written; %v", round, writers, err)
			}
			for _, rec := range records {
				writers[rec.Writer] = true
			}
		}
	})
}

func TestALockHasOneHolder(t *testing.T) {
	r := oneServer(t)
	var inside atomic.Int32
	r.hook(func(ctx context.Context, run *recordRun) error {
		ctx, unlock, err := run.Lock(ctx, "machine 1")
		if err != nil {
			return err
		}
		defer unlock()
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			t.Error("two runs have the lock")
		}
		bus.Sleep(ctx, 2*time.Millisecond)
		return nil
	})
	r.Start(r.dns())
	r.Start(r.dns())
	var objects []api.Object
	for i := range 20 {
		objects = append(objects, record(fmt.Sprint("r", i), "192.0.2.1"))
	}
	r.Converge(objects...)
}

func TestAFullStoreStopsSideEffectsAndLosesNothing(t *testing.T) {
	r := oneServer(t)
	limit := func(bytes int64) {
		stream, err := r.Conn.JS.Stream(bustest.Context(t), string(bus.State))
		if err == nil {
			cfg := stream.CachedInfo().Config
			cfg.MaxBytes = bytes
			_, err = r.Conn.JS.UpdateStream(bustest.Context(t), cfg)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	var refused atomic.Bool
	r.hook(func(ctx context.Context, run *recordRun) error {
		err := run.Claim(ctx)
		refused.Store(refused.Load() || (err != nil && !errors.Is(err, context.Canceled)))
		return err
	})
	limit(1)
	r.Start(r.dns())
	r.Publish(record("www", "192.0.2.1"))
	bustest.Eventually(t, "a refused claim", refused.Load)
	r.expect("www")
	limit(-1)
	r.AwaitReason(keyOf("www"), api.ReasonReconciled)
	r.expect("www", "192.0.2.1")
}
