//go:build e2e

package faults

import (
	"fmt"
	"testing"

	"keelson.dev/keelson/tools/lab/netdevice"
)

// A transaction makes four calls: it reads, sets, reads back and confirms. The device serves the
// one during which its client is killed.
func TestE2ETheOwnerOfADeviceIsKilledAtEachStep(t *testing.T) {
	t.Parallel()
	for _, deleting := range []bool{false, true} {
		t.Run(fmt.Sprint("deleting ", deleting), func(t *testing.T) {
			t.Parallel()
			ctx, devices := t.Context(), &Devices{Interval: "1h"}
			trial := open(t, devices)
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			for step := 1; step <= 4; step++ {
				config := DeviceConfig(0, 1, step)
				change := []func() error{func() error { return trial.Apply(ctx, config) }, func() error { return trial.Delete(ctx, trial.Key(config)) }}
				if !deleting {
					change[0], change[1] = change[1], change[0]
				}
				// Applying it first makes the owner write a record, by which it is known.
				must(trial.Apply(ctx, config))
				must(trial.Settle(ctx))
				owner, err := trial.Writer(ctx, trial.Key(config))
				must(err)
				must(change[0]())
				must(trial.Settle(ctx))
				calls := 0
				devices.Switches[0].SetHooks(netdevice.Hooks{Call: func() {
					if calls++; calls == step {
						owner.Kill()
					}
				}})
				must(change[1]())
				<-owner.Done()
				must(trial.Start(ctx, owner))
				must(trial.Settle(ctx))
				// What was overwritten comes back only if the ledger came through the crash.
				must(trial.Delete(ctx, trial.Key(config)))
				must(trial.Settle(ctx))
			}
		})
	}
}
