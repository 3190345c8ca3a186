package reconcile_test

import (
	"context"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/reconcile"
)

func TestAnObjectThatIsCleaningUpIsNoLongerStalledByItsSpec(t *testing.T) {
	s := hosttest.New(t)
	s.Start(host.Service{Name: "dns", Setup: func(env *host.Env) error {
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.DNSRecord]{
			Reconcile: func(context.Context, *reconcile.Run[*v1alpha1.DNSRecord]) error {
				return reconcile.Stalled("Conflict", "the name is taken")
			},
			Cleanup: func(ctx context.Context, run *reconcile.Run[*v1alpha1.DNSRecord]) error {
				err := run.Claim(ctx)
				<-t.Context().Done()
				return err
			},
		})
		return nil
	}})
	key := s.Publish(&v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: "www"},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: "builtin", Zone: "example.com", RecordName: "www", Addresses: []string{"192.0.2.1"}},
	})[0].Key
	s.AwaitReason(key, "Conflict")
	if _, err := s.Delete(bustest.Context(t), key); err != nil {
		t.Fatal(err)
	}
	if stalled := api.ConditionOf(s.AwaitRecord(key, func(*bus.Record) bool { return true }).Object, api.Stalled); stalled != nil {
		t.Errorf("whoever waits for the deletion gives up at %v", stalled)
	}
}
