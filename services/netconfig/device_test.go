package netconfig_test

import (
	"encoding/pem"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/tools/lab/netdevice"
)

func TestADeviceMustProveWhoItIs(t *testing.T) {
	r, b, other := newRig(t), newSwitch(t, ""), newSwitch(t, "")
	with := func(tls string) string {
		return manifest("Target", "sw", "", fmt.Sprintf("protocol: gnmi, address: %q, credentials: login, schema: switch, tls: {%s}", b.Address, tls))
	}
	ca := func(of gnmiBox) string {
		return fmt.Sprintf("ca: %q", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: of.Certificate()}))
	}
	for _, tls := range []string{"", fmt.Sprintf("fingerprint: %q", other.Fingerprint), ca(other), ca(b) + ", serverName: other.example"} {
		r.publish(with(tls), config("c", 1, `{system: {hostname: a}}`))
		r.contains(r.AwaitReason(key("target", "sw"), "Untrusted"), b.Fingerprint, "spec.tls.fingerprint")
	}
	r.AwaitReason(key("config", "c"), "TargetNotReady")
	r.holds(b)
	r.apply(with(ca(b)))
	r.comesToHold(b, "hostname=a")
}

func instantSwitch(t *testing.T, more string) gnmiBox {
	s, err := schema.Load(netdevice.Models, schema.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, netdevice.NewInstant(s), more)
}

func TestATargetIsNotReadyWhileItsSyncFails(t *testing.T) {
	r := newRig(t)
	r.publish(target("sw", "", instantSwitch(t, onChange)))
	r.contains(r.AwaitReason(key("target", "sw"), "SyncFailed"), "spec.sync.mode", "no subscriptions")
}

func TestEverySubscriptionNoticesDrift(t *testing.T) {
	r := newRig(t)
	for _, mode := range []string{"sample", "poll"} {
		b := newSwitch(t, "sync: {interval: 100ms, paths: [/system], mode: "+mode+"}")
		r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: a}}`))
		r.comesToHold(b, "hostname=a")
		r.must(b.byHand("", "hostname", "b"))
		r.comesToHold(b, "hostname=a")
	}
}

func TestAConfigurationAboveFourMegabytesIsCutInTheRecordAndWholeInTheReport(t *testing.T) {
	r, b := newRig(t), instantSwitch(t, "")
	for i := range 5 {
		r.must(b.byHand(fmt.Sprint("e", i), "description", strings.Repeat("x", 1<<20)))
	}
	r.apply(target("sw", "", b))
	for _, kind := range []string{"runningconfig", "unmanagedconfig"} {
		rec, err := r.Get(bustest.Context(t), key(kind, "sw"))
		r.must(err)
		if cut := fmt.Sprint(rec.Object); len(cut) > 300<<10 || !strings.Contains(cut, "truncated") {
			t.Errorf("the %s has %d bytes", kind, len(cut))
		}
		r.must(netreport.Complete(bustest.Context(t), r.Conn, rec.Key, rec.Object))
		if size := len(fmt.Sprint(rec.Object)); size < 5<<20 {
			t.Errorf("the whole %s has %d bytes", kind, size)
		}
	}
}

func TestAWriteThatNeverTakesIsGivenUp(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	b.SetHooks(netdevice.Hooks{NoConfirm: true, BeforeSet: func(req *pb.SetRequest) error {
		req.Update[0].Path.Elem, req.Update[0].Val = []*pb.PathElem{{Name: "system"}, {Name: "hostname"}}, &pb.TypedValue{Value: &pb.TypedValue_StringVal{StringVal: "UPPER"}}
		return nil
	}})
	r.publish(target("sw", "", b), config("c", 1, `{system: {hostname: upper}}`))
	r.AwaitReason(key("config", "c"), "NotConverging")
	b.SetHooks(netdevice.Hooks{})
	r.must(b.byHand("", "contact", "x"))
	r.awaitUnmanaged("/lab-switch:system/contact", "x")
	if got := b.writes(); got != 5 {
		t.Errorf("got %d writes, want the first, three more, and the one by hand", got)
	}
	r.apply(config("c", 1, `{system: {hostname: UPPER}}`))
}

func TestAFightWithAnotherWriterPauses(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: ours}}`))
	for range 10 {
		r.must(b.byHand("", "hostname", "theirs"))
		r.comesToHold(b, "hostname=ours")
	}
	r.must(b.byHand("", "hostname", "theirs"))
	r.AwaitReason(key("config", "c"), "Contested")
	r.holds(b, "hostname=theirs")
}

func TestAChangeThatCutsKeelsonOffIsRolledBackByTheDevice(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange+", confirmTimeout: 1s")
	r.must(b.byHand("", "location", "by hand"))
	var cuts atomic.Int32
	b.SetHooks(netdevice.Hooks{CutsOff: func(req *pb.SetRequest) bool { return mentions(req, "island") && cuts.Add(1) > 0 }})
	r.publish(target("sw", "", b), config("c", 1, `{system: {location: island}}`))
	r.contains(r.AwaitReason(key("config", "c"), "NotConverging"), "cut short")
	r.holds(b, "location=by hand")
	if cuts.Load() != 3 {
		t.Errorf("the device was cut off %d times", cuts.Load())
	}
}

func TestAConfigIsRevalidatedWhenTheSchemaChanges(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("typed", 1, `{interfaces: {interface: [{name: e1, mtu: 9000}]}}`),
		config("ruled", 1, `{system: {location: attic}}`), config("fine", 1, `{system: {hostname: a}}`))
	model, _ := netdevice.Models.ReadFile("models/lab-switch.yang")
	stricter := strings.NewReplacer("68..9216", "68..1500", "leaf location {", `leaf location { must ". != 'attic'";`).Replace(string(model))
	r.push("switch", fstest.MapFS{"lab-switch.yang": {Data: []byte(stricter)}}, &v1alpha1.SchemaSpec{Version: "2"})
	r.awaitConfig("fine", func(s *v1alpha1.ConfigStatus) bool { return s.GetLastKnownGoodSchema().GetVersion() == "2" })
	for _, name := range []string{"typed", "ruled"} {
		r.AwaitReason(key("config", name), "InvalidConfig")
		r.awaitConfig(name, func(s *v1alpha1.ConfigStatus) bool { return s.GetLastKnownGoodSchema().GetVersion() == "1" })
	}
	r.holds(b, "e1/mtu=9000", "location=attic", "hostname=a")
}

func TestEverythingCanBeDeletedAtOnce(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: a}}`), config("left", 1, `{system: {contact: me}}`))
	_, err := r.Delete(bustest.Context(t), key("config", "left"), client.Abandon)
	r.must(err)
	r.awaitUnmanaged("/lab-switch:system/contact", "me")
	r.Remove(key("secret", "login"), key("schema", "switch"), key("target", "sw"), key("config", "c"))
	r.holds(b, "contact=me")
	if left, err := r.Conn.Subjects(bustest.Context(t), bus.Bulk, ">"); err != nil || len(left) > 0 {
		t.Errorf("still stored: %v, %v", left, err)
	}
}

func TestAConfigStaysWithItsDevice(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: a}}`))
	r.publish(strings.Replace(config("c", 1, `{system: {hostname: a}}`), "target: sw", "target: other", 1))
	r.AwaitReason(key("config", "c"), "TargetChanged")
	r.Remove(key("config", "c"))
	r.holds(b)
}

func TestAFaultThatTheDeviceAlreadyHasBlocksNothing(t *testing.T) {
	r, b := newRig(t), instantSwitch(t, "")
	r.must(b.byHand("", "uplink", "gone"))
	r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: a}}`))
	r.holds(b, "uplink=gone", "hostname=a")
}

func TestTheDeviceIsReadAgainBeforeAChangeIsCalledInvalid(t *testing.T) {
	r, b := newRig(t), newSwitch(t, "sync: {interval: 1h}")
	r.apply(target("sw", "", b))
	r.must(b.byHand("e1", "description", "unseen"))
	r.apply(config("c", 1, `{system: {uplink: e1}}`))
	r.holds(b, "uplink=e1", "e1/description=unseen")
}

func TestTheOlderConfigWinsATie(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("z-older", 1, `{system: {hostname: older}}`))
	r.apply(config("a-younger", 1, `{system: {hostname: younger}}`))
	r.replica.Stop()
	r.start()
	r.apply(config("a-younger", 1, `{system: {hostname: younger, contact: me}}`))
	r.holds(b, "hostname=older", "contact=me")
}

func TestAConfigAbandonedWhileItsDeviceIsAwayOwnsNothingAfterwards(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), config("c", 1, `{system: {hostname: a}}`))
	r.publish(strings.Replace(target("sw", "", b), "credentials: login", "credentials: missing", 1))
	r.AwaitReason(key("target", "sw"), "SecretNotFound")
	_, err := r.Delete(bustest.Context(t), key("config", "c"), client.Abandon)
	r.must(err)
	bustest.Eventually(t, "the ledger to note it", func() bool { return strings.Contains(r.stored(bus.Bulk), `"abandoned"`) })
	// The tombstone goes as it does at the end of its retention.
	r.replica.Stop()
	last, err := r.Conn.Last(bustest.Context(t), bus.State, bus.StateSpace.Subject(key("config", "c")))
	r.must(err)
	r.must(r.Conn.Purge(bustest.Context(t), bus.Intents, bus.IntentSpace.Subject(key("config", "c")), 1<<32))
	r.must(r.Conn.Purge(bustest.Context(t), bus.State, last.Subject, last.Seq))
	r.start()
	r.apply(target("sw", "", b), config("weaker", 9, `{system: {hostname: b}}`))
	r.comesToHold(b, "hostname=b")
}
