package netconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/tools/lab/netdevice"
)

// stored returns every message of some streams.
func (r *rig) stored(streams ...bus.Stream) string {
	var all strings.Builder
	for _, stream := range streams {
		r.must(r.Conn.Scan(bustest.Context(r.t), bus.Source{Stream: stream, Filter: ">", History: true}, func(e bus.Entry) error {
			all.Write(e.Data)
			return nil
		}))
	}
	return all.String()
}

const fromSecrets = `{system: {admin-password: {secretKeyRef: {name: s, key: a}}, contact: {secretKeyRef: {name: s, key: b}}%s}}`

func TestSecretsReachTheDeviceAndNothingElse(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	core, logs := observer.New(zap.DebugLevel)
	r.Config.Log = zap.New(core)
	r.replica.Stop()
	r.start()
	b.refuse()
	r.must(b.byHand("", "admin-password", "hush-by-hand"))
	r.apply(target("sw", "", b), secretOf("s", "a: hush-1, b: hush-2"))
	plan, err := r.Plan(bustest.Context(t), hosttest.Objects(t, config("c", 5, fmt.Sprintf(fromSecrets, "")))[0])
	r.must(err)
	r.apply(config("c", 5, fmt.Sprintf(fromSecrets, "")), config("weak", 9, `{system: {contact: plain}}`))
	r.holds(b, "admin-password=hush-1", "contact=hush-2")
	r.apply(secretOf("s", "a: hush-3, b: hush-4"))
	r.comesToHold(b, "admin-password=hush-3", "contact=hush-4")
	r.publish(config("refused", 1, `{system: {location: forbidden, hostname: {secretKeyRef: {name: s, key: a}}}}`),
		config("mistyped", 1, `{system: {serial: {secretKeyRef: {name: s, key: a}}}}`), config("dangling", 1, `{system: {uplink: {secretKeyRef: {name: s, key: a}}}}`))
	r.contains(r.AwaitReason(key("config", "refused"), "Refused"), "<redacted>")
	r.AwaitReason(key("config", "mistyped"), "InvalidConfig")
	r.AwaitReason(key("config", "dangling"), "InvalidConfig")
	r.must(b.byHand("e1", "description", "seen"))
	var report netreport.Report
	bustest.Eventually(t, "the report to catch up", func() bool {
		report, err = netreport.Load(bustest.Context(t), r.Conn, key("target", "sw"))
		return err == nil && strings.Contains(string(report.Running), "seen")
	})
	r.contains(fmt.Sprint(report.Leaves), "{/lab-switch:system/contact <redacted> c false}")
	r.contains(fmt.Sprint(plan), "admin-password <redacted> -> <redacted>")
	everything := fmt.Sprint(plan, report.Leaves, string(report.Running), logs.All(), r.stored(bus.Streams...))
	if at := strings.Index(everything, "hush-"); at >= 0 {
		t.Errorf("a secret shows in %q", everything[max(0, at-200):at+10])
	}
	r.replica.Stop()
	r.start()
	r.Remove(key("config", "c"))
	r.holds(b, "admin-password=hush-by-hand", "contact=plain", "e1/description=seen")
}

func TestAPasswordThatTheDeviceHashesIsWrittenOnce(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.must(b.byHand("", "hostname", "a"))
	b.SetHooks(netdevice.Hooks{BeforeSet: func(req *pb.SetRequest) error {
		for _, u := range req.GetUpdate() {
			if strings.Contains(u.String(), "hush") {
				u.Val = &pb.TypedValue{Value: &pb.TypedValue_StringVal{StringVal: "$6$hash"}}
			}
		}
		return nil
	}})
	r.apply(target("sw", "", b), secretOf("s", "a: hush"), config("c", 1, `{system: {admin-password: {secretKeyRef: {name: s, key: a}}}}`))
	r.must(b.byHand("", "contact", "x"))
	r.awaitUnmanaged("/lab-switch:system/contact", "x")
	if got := b.writes(); got != 3 {
		t.Errorf("got %d writes, want Keelson's and two by hand", got)
	}
	r.must(b.byHand("", "admin-password", "other"))
	r.comesToHold(b, "hostname=a", "contact=x", "admin-password=$6$hash")
	r.Remove(key("config", "c"))
	r.holds(b, "hostname=a", "contact=x")
}

func TestClearTextIsRefusedAndLeavesTheHistory(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.markLocation()
	r.apply(target("sw", "role: leaf", b))
	r.publish(config("marked", 1, `{system: {location: hush-marked}}`))
	_, err := r.Conn.Append(bustest.Context(t), bus.NewMsg(bus.IntentSpace.Subject(key("config", "named")), []byte(`{"apiVersion":"keelson.dev/v1alpha1","kind":"Config",
		"metadata":{"labels":{"keelson.dev/target":"sw"}},"spec":{"config":[{"path":"/system/admin-password","value":"hush-named"}]}}`)))
	r.must(err)
	r.publish(set("hush-set", ""))
	bustest.Eventually(t, "three refusals, and the text to go", func() bool {
		records, err := r.List(bustest.Context(t), api.Key{})
		refused := slices.DeleteFunc(records, func(rec *bus.Record) bool {
			return !strings.Contains(api.ConditionOf(rec.Object, api.Ready).GetMessage(), "write {secretKeyRef")
		})
		return err == nil && len(refused) == 3 && !strings.Contains(r.stored(bus.Streams...), "hush-")
	})
	r.holds(b)
}

func TestClearTextThatCameBeforeItsTargetNeverReachesTheDevice(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.markLocation()
	r.publish(config("early", 1, `{system: {location: hush}}`))
	r.AwaitReason(key("config", "early"), "TargetNotFound")
	r.apply(target("sw", "", b))
	r.AwaitReason(key("config", "early"), "ClearTextSecret")
	r.holds(b)
}

// markLocation makes the Schema say that a leaf with an innocent name is secret.
func (r *rig) markLocation() {
	model, _ := netdevice.Models.ReadFile("models/lab-switch.yang")
	marked := strings.NewReplacer("leaf location {", "leaf location { sw:sensitive;", "container acl", "extension sensitive; container acl").Replace(string(model))
	r.push("switch", fstest.MapFS{"lab-switch.yang": {Data: []byte(marked)}}, &v1alpha1.SchemaSpec{})
}

func TestEveryRefusedIntentLeavesTheHistory(t *testing.T) {
	for _, origin := range []bus.Origin{bus.Direct, bus.Bridge} {
		t.Run(string(origin), func(t *testing.T) {
			r, b := newRig(t), newSwitch(t, onChange)
			r.markLocation()
			r.apply(target("sw", "", b))
			// The service then meets all the intents at once, and its record names only the last.
			r.replica.Stop()
			for i, value := range []string{`"hostname":"kept"`, `"admin-password":"hush-1"`, `"location":"hush-2"`, `"location":"hush-3"`} {
				_, err := r.Conn.Append(bustest.Context(t), bus.Intent{Key: key("config", "c"), Origin: origin, Data: fmt.Appendf(nil,
					`{"metadata":{"uid":"u","generation":%d,"labels":{"keelson.dev/target":"sw"}},"spec":{"config":[{"path":"/system","value":{%s}}]}}`, i+1, value)}.Msg())
				r.must(err)
			}
			r.start()
			r.comesToHold(b, "hostname=kept")
			bustest.Eventually(t, "the text to go", func() bool { return !strings.Contains(r.stored(bus.Streams...), "hush-") })
			r.contains(r.stored(bus.Intents), `"hostname":"kept"`)
			// By this the bridge knows not to publish the intent again.
			rec, err := r.Get(bustest.Context(t), key("config", "c"))
			r.must(err)
			if no := api.ConditionOf(rec.Object, api.Accepted); origin == bus.Bridge && no.GetObservedGeneration() != 4 {
				t.Errorf("the refusal is %v, want it for generation 4", no)
			}
		})
	}
}

func TestAPasswordChangedByHandOutlivesItsConfig(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	r.apply(target("sw", "", b), secretOf("s", "a: ours"), config("c", 1, `{system: {admin-password: {secretKeyRef: {name: s, key: a}}}}`, "revertive: false"))
	r.must(b.byHand("", "admin-password", "theirs"))
	r.AwaitReason(key("config", "c"), "Drifted")
	r.apply(config("other", 1, `{system: {hostname: a}}`))
	r.Remove(key("config", "c"))
	r.holds(b, "admin-password=theirs", "hostname=a")
}

func TestASecretThatTheDeviceQuotesBackEscapedIsHidden(t *testing.T) {
	r, b := newRig(t), newSwitch(t, onChange)
	b.refuse()
	r.apply(target("sw", "", b), secretOf("s", `a: 'hush"<1>\'`))
	r.publish(config("c", 1, `{system: {location: forbidden, admin-password: {secretKeyRef: {name: s, key: a}}}}`))
	if message := r.AwaitReason(key("config", "c"), "Refused"); strings.Contains(message, "hush") || !strings.Contains(message, "<redacted>") {
		t.Errorf("the refusal is %s", message)
	}
}
