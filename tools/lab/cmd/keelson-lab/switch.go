package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"keelson.dev/keelson/tools/lab/netdevice"
)

const switchManifests = `apiVersion: v1
kind: Secret
metadata: {name: switch-login}
stringData: {username: %s, password: %s}
---
apiVersion: keelson.dev/v1alpha1
kind: Target
metadata: {name: switch-1, labels: {role: leaf}}
spec: {protocol: gnmi, address: %q, tls: {fingerprint: %q}, credentials: switch-login, schema: lab-switch, sync: {mode: onChange}}
`

// startSwitch starts a switch with one hand-set value, and writes its Target, whose address and certificate are new each time.
func startSwitch(home string) (d *netdevice.Device, manifests string, err error) {
	if d, err = netdevice.Start("127.0.0.1:0", netdevice.NewSwitch()); err != nil {
		return nil, "", err
	}
	if err := d.Update(context.Background(), "/interfaces/interface[name=ethernet-1]/description", `"set by hand"`); err != nil {
		return nil, "", err
	}
	manifests = filepath.Join(home, "switch.yaml")
	return d, manifests, os.WriteFile(manifests, fmt.Appendf(nil, switchManifests, netdevice.Username, netdevice.Password, d.Address, d.Fingerprint), 0o600)
}
