//go:build e2e

package kube

import (
	"fmt"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/tools/lab/netdevice"
)

func TestE2EADeviceIsConfiguredAndReadThroughKubectl(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	device, err := netdevice.Start("127.0.0.1:0", netdevice.NewSwitch())
	s.must(err)
	t.Cleanup(device.Stop)
	s.must(device.Update(s.ctx, "/system/location", `"by hand"`))
	_, err = bundle.Push(s.ctx, world.client, &v1alpha1.Schema{Metadata: &v1alpha1.ObjectMeta{Name: "switch", Namespace: s.ns}}, netdevice.Models)
	s.must(err)
	s.apply(fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {keelson.dev/share: 'true'}}, stringData: {username: %s, password: %s}}", netdevice.Username, netdevice.Password),
		`{apiVersion: v1, kind: Secret, metadata: {name: values, labels: {keelson.dev/share: 'true'}}, stringData: {admin: hush}}`,
		object("Target", "sw", fmt.Sprintf("protocol: gnmi, address: %q, tls: {fingerprint: %q}, credentials: login, schema: switch", device.Address, device.Fingerprint)),
		object("ConfigSet", "all", `target: {targetSelector: {}}, config: [{path: /system, value: {serial: "18446744073709551615", admin-password: {secretKeyRef: {name: values, key: admin}}}}]`))
	s.awaitReady("target/sw", "configset/all")
	s.until("the RunningConfig", `{"lab-switch:system":{"admin-password":"\u003credacted\u003e","location":"by hand","serial":"18446744073709551615"}}`, func() string {
		out, _ := s.try("", "get", "runningconfig/sw", "-o", "jsonpath={.status.value}")
		return out
	})
	s.awaitField("unmanagedconfig/sw", "{.status.deviations[*].actualValue}", "by hand")

	s.kubectl("delete", "secrets,targets,configsets", "--all")
	if got, err := device.Read(s.ctx, "/system"); err != nil || got != `{"lab-switch:location":"by hand"}` {
		t.Errorf("the device has %s (%v)", got, err)
	}
	s.until("the copies to go", "[]", func() string { return s.kubectl("get", "runningconfigs,unmanagedconfigs", "-o", "jsonpath={.items}") })
}
