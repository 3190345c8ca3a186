package netconfig_test

import (
	"fmt"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
)

// suite is what holds for every protocol. Each case starts with an empty device as the Target sw.
var suite = map[string]func(*rig, box){
	"apply, overrule and fall back": func(r *rig, b box) {
		r.apply(config("base", 20, `{system: {hostname: weak, location: "<a>&]]>]]>", serial: 18446744073709551615}}`))
		r.apply(config("strong", 10, `{system: {hostname: strong}}`))
		r.holds(b, "hostname=strong", "location=<a>&]]>]]>", "serial=18446744073709551615")
		status := r.awaitConfig("base", func(s *v1alpha1.ConfigStatus) bool { return len(s.GetDeviations()) == 1 })
		d := status.GetDeviations()[0]
		r.contains(fmt.Sprintln(d.GetReason(), d.GetPath(), d.GetDesiredValue(), d.GetActualValue()), "OVERRULED /lab-switch:system/hostname weak strong")
		r.contains(fmt.Sprintln(status.GetAppliedConfig().GetPriority(), status.GetLastKnownGoodSchema().GetVersion()), "20 1")
		r.Remove(key("config", "strong"))
		r.holds(b, "hostname=weak", "location=<a>&]]>]]>", "serial=18446744073709551615")
		r.awaitConfig("base", func(s *v1alpha1.ConfigStatus) bool { return len(s.GetDeviations()) == 0 })
		r.Remove(key("config", "base"))
		r.holds(b)
	},
	"drift is reverted or reported": func(r *rig, b box) {
		r.apply(config("kept", 10, `{system: {hostname: ours}}`), config("watched", 10, `{system: {location: here}}`, "revertive: false"))
		r.must(b.byHand("", "location", "there"))
		r.must(b.byHand("", "hostname", "theirs"))
		r.AwaitReason(key("config", "watched"), "Drifted")
		d := r.awaitConfig("watched", func(s *v1alpha1.ConfigStatus) bool { return len(s.GetDeviations()) == 1 }).GetDeviations()[0]
		r.contains(fmt.Sprintln(d.GetReason(), d.GetDesiredValue(), d.GetActualValue()), "NOT_APPLIED here there")
		r.comesToHold(b, "hostname=ours", "location=there")
		r.Remove(key("config", "watched"), key("config", "kept"))
		r.holds(b, "location=there")
	},
	"delete removes only what Keelson put there": func(r *rig, b box) {
		r.must(b.byHand("e1", "description", "by hand"))
		r.must(b.byHand("", "ntp-server", "clock"))
		r.apply(config("c", 10, `{system: {utc-offset: 2}, interfaces: {interface: [{name: e1, description: ours, mtu: 9000}, {name: e2, mtu: 1500}, {name: e3, mtu: 1500}]}}`))
		r.holds(b, "e1/description=ours", "e1/mtu=9000", "e2/mtu=1500", "e3/mtu=1500", "utc-offset=2")
		r.replica.Stop()
		r.start()
		r.must(b.byHand("e2", "description", "later"))
		r.Remove(key("config", "c"))
		r.holds(b, "e1/description=by hand", "e2/description=later", "ntp-server=clock")
	},
	"orphan": func(r *rig, b box) {
		r.apply(config("c", 10, `{interfaces: {interface: [{name: e1, mtu: 9000}]}}`, "lifecycle: {deletionPolicy: orphan}"))
		r.Remove(key("config", "c"))
		r.holds(b, "e1/mtu=9000")
		r.awaitUnmanaged("/lab-switch:interfaces/interface[name=e1]/mtu", "9000")
	},
	"a refused or invalid Config blocks no other": func(r *rig, b box) {
		b.refuse()
		r.apply(config("c", 10, `{system: {location: allowed}}`))
		r.publish(config("c", 10, `{system: {location: forbidden, contact: half}}`), config("range", 10, `{interfaces: {interface: [{name: e1, mtu: 1}]}}`),
			config("dangling", 10, `{system: {uplink: e9}}`))
		r.contains(r.AwaitReason(key("config", "c"), "Refused"), "no such place")
		r.contains(r.AwaitReason(key("config", "range"), "InvalidConfig"), "interface[name=e1]/mtu", "68..9216")
		r.contains(r.AwaitReason(key("config", "dangling"), "InvalidConfig"), "leafref")
		r.apply(config("other", 10, `{system: {hostname: fine}}`))
		r.holds(b, "hostname=fine", "location=allowed")
		r.Remove(key("config", "c"))
		r.must(b.byHand("e9", "description", "late"))
		r.comesToHold(b, "hostname=fine", "e9/description=late", "uplink=e9")
	},
	"order and leaf-lists": func(r *rig, b box) {
		r.apply(config("c", 10, `{system: {dns: [z, a]}, interfaces: {interface: [{name: e1, vlans: [1, 18, 25]}]}, acl: {rule: [{name: z, action: deny}, {name: a, action: permit}]}}`))
		r.holds(b, "dns=[z a]", "e1/vlans=[1 18 25]", "0:z/action=deny", "1:a/action=permit")
		r.apply(config("c", 10, `{system: {dns: [m, a, z]}, interfaces: {interface: [{name: e1, vlans: [18, 25, 34]}]},
  acl: {rule: [{name: m, action: deny}, {name: a, action: deny}, {name: z, action: deny}]}}`))
		r.holds(b, "dns=[m a z]", "e1/vlans=[18 25 34]", "0:m/action=deny", "1:a/action=deny", "2:z/action=deny")
		r.Remove(key("config", "c"))
		r.holds(b)
	},
	"reboot": func(r *rig, b box) {
		r.apply(config("port", 10, `{interfaces: {interface: [{name: e1, mtu: 9000}]}}`), config("uplink", 10, `{system: {uplink: e1}}`))
		r.must(b.reboot())
		r.comesToHold(b, "e1/mtu=9000", "uplink=e1")
	},
	"no writes in steady state, in a plan or after a restart": func(r *rig, b box) {
		r.apply(config("c", 10, `{system: {hostname: one, dns: [b, a]}, interfaces: {interface: [{name: e1, vlans: [3, 1], enabled: false}]}}`))
		r.must(b.byHand("", "contact", "first"))
		before := b.writes()
		r.awaitUnmanaged("/lab-switch:system/contact", "first")
		changes, err := r.Plan(bustest.Context(r.t), hosttest.Objects(r.t, config("c", 10, `{system: {hostname: two, dns: [b, a]}}`))[0])
		r.must(err)
		r.contains(fmt.Sprint(changes), "{change sw /lab-switch:system/hostname one -> two}", "{delete sw /lab-switch:interfaces/interface[name=e1]/enabled false}")
		r.replica.Stop()
		r.start()
		r.apply(config("c", 11, `{system: {hostname: one, dns: [b, a]}, interfaces: {interface: [{name: e1, vlans: [1, 3], enabled: false}]}}`))
		if got := b.writes() - before; got != 0 {
			r.t.Errorf("the device got %d writes", got)
		}
	},
}

func (r *rig) awaitUnmanaged(path, value string) {
	r.t.Helper()
	bustest.Eventually(r.t, path+" to be unmanaged", func() bool {
		rec, err := r.Get(bustest.Context(r.t), key("unmanagedconfig", "sw"))
		if err != nil {
			return false
		}
		for _, d := range rec.Object.(*v1alpha1.UnManagedConfig).GetStatus().GetDeviations() {
			if d.GetPath() == path && d.GetActualValue() == value && d.GetReason() == "UNHANDLED" {
				return true
			}
		}
		return false
	})
}

func runSuite(t *testing.T, start func(*testing.T) box) {
	for name, check := range suite {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			r := newRig(t)
			r.apply(target("sw", "", b))
			check(r, b)
		})
	}
}

func TestGNMI(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"JSON_IETF on change": onChange, "PROTO by get": "encoding: PROTO, sync: {interval: 100ms}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSuite(t, func(t *testing.T) box { return newSwitch(t, more) })
		})
	}
}
