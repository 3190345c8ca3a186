package reconcile_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

func TestAStatusThatIsTooLargeStillAnswersItsIntent(t *testing.T) {
	r := oneServer(t)
	r.hook(func(_ context.Context, run *recordRun) error {
		run.Object.Status.LeftBehind = []*v1alpha1.LeftRecord{{Name: strings.Repeat("a", int(r.Conn.NC.MaxPayload()))}}
		return nil
	})
	r.Start(r.dns())
	r.AwaitReason(r.Publish(record("www", "192.0.2.1"))[0].Key, "StatusTooLarge")
	r.hook(nil)
	r.AwaitReason(keyOf("www"), api.ReasonReconciled)
}

func TestAnObjectStaysInForceAtTheLastGeneration(t *testing.T) {
	r := oneServer(t)
	r.Start(r.dns())
	obj := record("www", "192.0.2.1")
	obj.Metadata.Uid, obj.Metadata.Generation = "u", math.MaxInt32
	r.send(bus.Intent{Key: keyOf("www"), Origin: bus.Bridge}, obj)
	r.send(bus.Intent{Key: keyOf("www"), TakeOver: true}, record("www", "192.0.2.2"))
	if rec := r.AwaitRecord(keyOf("www"), func(*bus.Record) bool { return true }); !rec.InForce() {
		t.Errorf("stored: %v", rec.Object)
	}
}

func TestAnIntentThatNoRecordCouldHoldIsRejected(t *testing.T) {
	for name, spoil := range map[string]func(*v1alpha1.ObjectMeta){
		"a time that JSON cannot say":  func(m *v1alpha1.ObjectMeta) { m.CreationTimestamp = &timestamppb.Timestamp{Seconds: math.MaxInt64} },
		"invalid, with an endless UID": func(m *v1alpha1.ObjectMeta) { m.Name, m.Uid = "other", strings.Repeat("\x01", 2<<20) },
	} {
		t.Run(name, func(t *testing.T) {
			r := oneServer(t)
			r.Start(r.dns())
			obj := record("www", "192.0.2.1")
			obj.Metadata.Uid, obj.Metadata.Generation = "u", 1
			r.send(bus.Intent{Key: keyOf("www"), Origin: bus.Bridge}, obj)
			r.AwaitReason(keyOf("www"), api.ReasonReconciled)

			obj.Spec.Addresses, obj.Metadata.Generation = []string{"192.0.2.2"}, 2
			spoil(obj.Metadata)
			data, err := proto.Marshal(obj)
			if err != nil {
				t.Fatal(err)
			}
			r.raw(bus.Intent{Key: keyOf("www"), Origin: bus.Bridge, Data: data, Protobuf: true}.Msg())
			r.AwaitReason(keyOf("www"), api.ReasonInvalid)
			r.expect("www", "192.0.2.1")
		})
	}
}
