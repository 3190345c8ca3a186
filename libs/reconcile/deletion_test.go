package reconcile_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
)

func TestOnlyATombstoneDeletes(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		r := newRig(t, servers)
		r.Start(r.dns())
		r.Converge(record("www", "192.0.2.1"))
		uid := r.awaitCondition(keyOf("www"), api.Ready, api.ReasonReconciled).Object.GetMetadata().GetUid()
		before, _ := r.Conn.Installation(bustest.Context(t))
		for _, s := range bus.Streams {
			if err := r.Conn.JS.DeleteStream(bustest.Context(t), string(s)); err != nil {
				t.Fatal(err)
			}
		}
		bustest.Eventually(t, "the record, its event and the installation to be written again", func() bool {
			rec, _ := r.Record(bustest.Context(t), keyOf("www"))
			event, _ := r.Conn.Last(bustest.Context(t), bus.Status, bus.StatusSpace.Subject(keyOf("www")))
			inst, _ := r.Conn.Installation(bustest.Context(t))
			return rec != nil && rec.Object.GetMetadata().GetUid() == uid && !event.Gone() && inst == before
		})
		r.expect("www", "192.0.2.1")
		// The new stream's sequences start again, below the one that the record remembers.
		r.Converge(record("www", "192.0.2.2"))
		r.expect("www", "192.0.2.2")
		r.Remove(keyOf("www"))
		r.expect("www")
	})
}

func TestStatusEventsGoOnWhenOnlyTheRecordsAreLost(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		r := newRig(t, servers)
		r.Start(r.dns())
		awaitEvent := func(address string) {
			r.Converge(record("www", address))
			bustest.Eventually(t, "the event for "+address, func() bool {
				e, _ := r.Conn.Last(bustest.Context(t), bus.Status, bus.StatusSpace.Subject(keyOf("www")))
				return strings.Contains(string(e.Data), address)
			})
		}
		for _, address := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"} {
			awaitEvent(address)
		}
		if err := r.Conn.JS.DeleteStream(bustest.Context(t), string(bus.State)); err != nil {
			t.Fatal(err)
		}
		awaitEvent("192.0.2.5")
	})
}

func TestADeletedObjectLeavesNoTraceAfterItsRetention(t *testing.T) {
	r := oneServer(t)
	r.Config.Retention = time.Millisecond
	r.Start(r.dns())
	r.Converge(record("stays", "192.0.2.1"), record("goes", "192.0.2.1"))
	r.Remove(keyOf("goes"))
	r.startDelete(keyOf("never-was"))
	bustest.Eventually(t, "one object in each stream", func() bool {
		return len(r.subjects(bus.Intents)) == 1 && len(r.subjects(bus.State)) == 1 && len(r.subjects(bus.Status)) == 1
	})
	if r.subjects(bus.Status)[bus.StatusSpace.Subject(keyOf("stays"))] == 0 {
		t.Error("the living object lost its status")
	}
	r.Converge(record("goes", "192.0.2.2"))
	r.expect("goes", "192.0.2.2")
}

func TestChildrenGoFirstAndOnlyWithTheirParent(t *testing.T) {
	r := oneServer(t)
	r.Start(r.sets())
	parent := r.Publish(set("web"))[0].Key
	child := parent.Child("dnsrecord", "")
	if got := r.AwaitReason(parent, api.ReasonProgressing); got == "" {
		t.Error("the parent does not say what it waits for")
	}
	dns := r.Start(r.dns())
	r.AwaitReason(parent, api.ReasonReconciled)

	r.send(bus.Intent{Key: child, TakeOver: true}, record(child.Name, "192.0.2.9"))
	r.send(bus.Intent{Key: child, Op: bus.Delete, TakeOver: true}, nil)
	r.awaitCondition(child, api.Accepted, api.ReasonNotOwner)
	r.expect(child.Name, "192.0.2.1")

	// A child whose service is down has no record yet, and must not be forgotten.
	dns.Stop()
	late := r.Publish(set("late"))[0].Key
	bustest.Eventually(t, "the child's intent", func() bool { return r.subjects(bus.Intents)[bus.ChildSpace.Subject(late.Child("dnsrecord", ""))] > 0 })
	for _, key := range []api.Key{parent, late} {
		r.startDelete(key)
		r.AwaitRecord(key, func(rec *bus.Record) bool {
			return strings.Contains(api.ConditionOf(rec.Object, api.Ready).GetMessage(), "waiting for the dns service to remove")
		})
	}
	r.Start(r.dns())
	for _, key := range []api.Key{parent, late} {
		r.AwaitReason(key, api.ReasonDeleted)
		r.expect(key.Child("dnsrecord", "").Name)
	}
}

func TestAnObjectWhoseCleanUpFailsCanBeAbandoned(t *testing.T) {
	r := oneServer(t)
	r.Start(r.dns(), r.sets())
	r.Converge(set("web"))
	parent := r.Key(set("web"))
	child := parent.Child("dnsrecord", "")
	r.hook(func(context.Context, *recordRun) error { return errors.New("the account is closed") })
	r.startDelete(parent)
	if got := r.AwaitReason(parent, "Error"); !strings.Contains(got, "the account is closed") {
		t.Errorf("the parent says %q", got)
	}
	r.startDelete(parent, client.Abandon)
	for _, key := range []api.Key{parent, child} {
		if got := r.AwaitReason(key, api.ReasonAbandoned); !strings.HasPrefix(got, "left behind: ") || !strings.Contains(got, child.Name) {
			t.Errorf("%s says %q", key, got)
		}
	}
	r.expect(child.Name, "192.0.2.1")
}

func TestADeletedParentNamesWhatItsChildLeft(t *testing.T) {
	r := oneServer(t)
	r.hook(func(_ context.Context, run *recordRun) error {
		run.Object.Status.LeftBehind = []*v1alpha1.LeftRecord{{Name: "old.example.com"}}
		return nil
	})
	r.Start(r.dns(), r.sets())
	r.Converge(set("web"))
	r.startDelete(r.Key(set("web")))
	if got := r.AwaitReason(r.Key(set("web")), api.ReasonDeleted); !strings.Contains(got, "old.example.com") {
		t.Errorf("the parent says %q", got)
	}
}

// Whoever waits for a deletion, such as a parent or a bridge, would otherwise wait for ever.
func TestTheLastRecordOfADeletedObjectOutlivesItsStream(t *testing.T) {
	r := oneServer(t)
	r.Start(r.dns())
	r.Converge(record("www", "192.0.2.1"))
	r.Remove(keyOf("www"))
	if err := r.Conn.JS.DeleteStream(bustest.Context(t), string(bus.State)); err != nil {
		t.Fatal(err)
	}
	bustest.Eventually(t, "the last record to be written again", func() bool {
		rec, _ := r.Record(bustest.Context(t), keyOf("www"))
		return rec != nil && rec.Deleted
	})
}
