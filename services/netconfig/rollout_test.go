package netconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/tools/lab/netdevice"
)

func set(location, more string) string {
	return manifest("ConfigSet", "set", "", "target: {targetSelector: {matchExpressions: [{key: role, operator: In, values: [leaf]}]}}, "+
		"config: [{path: /system/location, value: "+location+"}], "+more)
}

func (r *rig) fleet(n int) (boxes []gnmiBox) {
	for i := range n {
		boxes = append(boxes, newSwitch(r.t, onChange))
		r.apply(target(fmt.Sprint("sw", i), "role: leaf", boxes[i]))
	}
	return boxes
}

func (r *rig) awaitSet(reasons string) {
	r.t.Helper()
	hosttest.Await(r.System, key("configset", "set"), func(s *v1alpha1.ConfigSet) bool {
		var got []string
		for _, t := range s.GetStatus().GetTargets() {
			got = append(got, t.GetReason())
		}
		return strings.Join(got, " ") == reasons
	})
}

func TestARolloutStopsAtTheFirstFailure(t *testing.T) {
	r := newRig(t)
	boxes := r.fleet(5)
	r.apply(set("old", "rollout: {batch: 2}"))
	boxes[0].refuse()
	r.publish(set("forbidden", "rollout: {batch: 2}"))
	r.awaitSet("Refused Queued Queued Queued Queued")
	r.apply(set("old", "rollout: {batch: 2}"))

	boxes[0].SetHooks(netdevice.Hooks{})
	boxes[2].refuse()
	r.publish(set("forbidden", "rollout: {batch: 2}"))
	r.awaitSet("Reconciled Reconciled Refused Queued Queued")
	r.contains(r.AwaitReason(key("configset", "set"), "Refused"), "2 of 5", "sw2")
	for i, want := range []string{"forbidden", "forbidden", "old", "old", "old"} {
		r.holds(boxes[i], "location="+want)
	}
	r.publish(set("forbidden", "rollout: {unstaged: true}"))
	r.awaitSet("Reconciled Reconciled Refused Reconciled Reconciled")
	r.Remove(key("configset", "set"))
	for _, b := range boxes {
		r.holds(b)
	}
}

func TestASetFollowsItsSelector(t *testing.T) {
	r := newRig(t)
	boxes := r.fleet(2)
	changes, err := r.Plan(bustest.Context(t), hosttest.Objects(t, set("here", ""))[0])
	r.must(err)
	r.contains(fmt.Sprint(changes), "[{set sw0 /lab-switch:system/location here} {set sw1 /lab-switch:system/location here}]")
	dead, late := newSwitch(t, ""), newSwitch(t, onChange)
	dead.Stop()
	r.publish(target("dead", "role: leaf", dead), set("here", ""))
	r.awaitSet("TargetNotReady Reconciled Reconciled")
	r.apply(target("late", "role: leaf", late), target("sw0", "role: spine", boxes[0]))
	r.comesToHold(late, "location=here")
	r.comesToHold(boxes[0])
	r.Remove(key("target", "sw1"), key("target", "dead"))
	r.holds(boxes[1])
	r.awaitSet("Reconciled")
}
