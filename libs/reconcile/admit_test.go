package reconcile_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
)

func TestABadIntentChangesNothingAndSaysWhy(t *testing.T) {
	r := oneServer(t)
	key, subject := keyOf("www"), "keelson.intent.dnsrecord.default.default.www"
	// The good intent counts although the service only ever sees it with a bad one behind it.
	r.raw(bus.NewMsg(subject, []byte(`{"spec":{"provider":"cloud","zone":"example.com","recordName":"www","addresses":["192.0.2.1"]}}`)))
	r.raw(bus.NewMsg(subject, []byte(`{`)))
	r.Start(r.dns())
	for payload, want := range map[string]string{
		`{"spec":{"adresses":[]}}`:      `spec.adresses: unknown field; did you mean "addresses"?`,
		`{"spec":{"ttl":"soon"}}`:       "spec.ttl: must be a whole number",
		`{"metadata":{"name":"other"}}`: `but the subject says "www"`,
		`{"kind":"FloatingIPPool"}`:     "is not DNSRecord",
		"kind: DNSRecord":               "not valid JSON",
		"":                              "the message is empty",
		strings.Repeat(" ", 5<<20):      "the limit is 4 MiB",
	} {
		r.raw(bus.NewMsg(subject, []byte(payload)))
		if got := r.AwaitReason(key, api.ReasonInvalid); !strings.Contains(got, want) {
			t.Errorf("%.40q gave %q, want %q", payload, got, want)
		}
	}
	r.send(bus.Intent{Key: key, Op: "remove"}, nil)
	rec := r.awaitCondition(key, api.Ready, api.ReasonInvalid)
	if !api.SameSpec(rec.Object, record("www", "192.0.2.1")) || rec.Object.GetMetadata().GetGeneration() != 1 {
		t.Errorf("in force: %v", rec.Object)
	}
	r.expect("www", "192.0.2.1")

	r.Converge(record("www", "192.0.2.1"))
	data, _ := proto.Marshal(record("www", "192.0.2.2"))
	r.raw(bus.Intent{Key: key, Data: data, Protobuf: true}.Msg())
	rec = r.awaitCondition(key, api.Ready, api.ReasonReconciled)
	if status := api.StatusOf(rec.Object); status.GetObservedGeneration() != 2 || len(status.GetConditions()) != 1 {
		t.Errorf("status: %v", status)
	}
	r.expect("www", "192.0.2.2")
}

func TestAnObjectHasOneOrigin(t *testing.T) {
	r := oneServer(t)
	r.Start(r.dns())
	key, cr := keyOf("www"), record("www", "192.0.2.1")
	cr.Metadata.Uid, cr.Metadata.Generation = "first", 7
	r.send(bus.Intent{Key: key, Origin: bus.Bridge}, cr)
	if got := api.StatusOf(r.awaitCondition(key, api.Ready, api.ReasonReconciled).Object).GetObservedGeneration(); got != 7 {
		t.Errorf("observed generation %d, want Kubernetes' 7", got)
	}

	if err := r.Wait(bustest.Context(t), r.Publish(record("www", "192.0.2.2"))...); err == nil || !strings.Contains(err.Error(), "--take-over") {
		t.Errorf("a direct write gave %v", err)
	}
	r.startDelete(key)
	r.send(bus.Intent{Key: key, Op: bus.Delete, Origin: bus.Bridge}, &v1alpha1.DNSRecord{Metadata: &v1alpha1.ObjectMeta{Uid: "an earlier one"}})
	r.send(bus.Intent{Key: key, Op: bus.Orphan, Origin: bus.Bridge}, nil)
	if rec := r.awaitCondition(key, api.Orphaned, "ResourceVanished"); !api.IsReady(rec.Object) || rec.Origin != bus.Bridge {
		t.Errorf("others' intents left %+v", rec)
	}
	r.expect("www", "192.0.2.1")

	taken, err := r.Apply(bustest.Context(t), record("www", "192.0.2.3"), client.TakeOver)
	if err != nil || r.Wait(bustest.Context(t), taken) != nil {
		t.Fatalf("taking over: %v", err)
	}
	r.send(bus.Intent{Key: key, Op: bus.Delete, Origin: bus.Bridge}, nil)
	r.awaitCondition(key, api.Accepted, api.ReasonNotOwner)
	r.expect("www", "192.0.2.3")
}

func TestAPlanChangesNothing(t *testing.T) {
	r := oneServer(t)
	r.Start(r.dns())
	var changes []api.Change
	bustest.Eventually(t, "a plan", func() bool {
		changes, _ = r.Plan(bustest.Context(t), record("www", "192.0.2.1"))
		return changes != nil
	})
	if changes[0].Target != "192.0.2.1" || len(r.subjects(bus.State))+len(r.subjects(bus.Intents)) > 0 {
		t.Errorf("the plan was %v, and stored %v", changes, r.subjects(bus.State))
	}
}
