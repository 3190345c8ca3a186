package replicabench

import (
	"context"
	"errors"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/bench/ipambench"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/e2e/faults"
	"keelson.dev/keelson/tools/lab/peer"
)

const pools = 1200

// ScaleOut fails a node in each of 1,200 pools, at a provider that takes 50 ms a call, with 4 workers
// on each ipam replica. The peer is one replica, in the same run.
func ScaleOut(ctx context.Context, _ string) ([]report.Row, error) {
	one, err := failoversPerSecond(ctx, 1)
	if err != nil {
		return nil, err
	}
	three, err := failoversPerSecond(ctx, 3)
	return []report.Row{report.Rate("scaleout-three-replicas", three, one, "failovers/s").Noted("against one replica")}, err
}

func failoversPerSecond(ctx context.Context, replicas int) (float64, error) {
	s, err := ipambench.NewSite(pools, 1, 2, false)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	rig, err := faults.NewRig(ctx, s.Dir)
	if err != nil {
		return 0, err
	}
	defer rig.Close()
	err = rig.Run(ctx, faults.Program{
		Binary: "keelson-ipam", Replicas: replicas, Env: peer.DigitalOceanAt(s.Server.URL),
		Args: []string{"--default-account-tenants=*/*", "--workers=4"},
	})
	if err := errors.Join(err, ipambench.Follow(rig.Client, s)); err != nil {
		return 0, err
	}
	if _, err := rig.ApplyAll(ctx, s.Objects()); err != nil {
		return 0, err
	}
	if err := s.AwaitActive(ctx, s.Addresses()); err != nil {
		return 0, err
	}
	bus.Sleep(ctx, 2*time.Second)

	s.Cloud.SetLatency(50 * time.Millisecond)
	failed, notOn := s.FirstHolders()
	start := time.Now()
	if _, err := rig.ApplyAll(ctx, failed); err != nil {
		return 0, err
	}
	err = s.AwaitActive(ctx, notOn)
	return pools / time.Since(start).Seconds(), err
}
