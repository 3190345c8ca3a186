package ipambench

import (
	"context"
	"errors"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/lab/wire"
)

const (
	rounds  = 3
	shipped = "flipop as shipped, measured earlier"
	tuned   = "flipop with its client's rate limit raised, measured earlier"
)

// Pools times 100 pools with 300 addresses and a DNS name each, on 1,000 nodes of a real API server:
// from the start of `keelson up` on no data, and from one failure in every pool at once, until
// the resources show all as active. Each figure is the median of three rounds.
func Pools(ctx context.Context, _ string) ([]report.Row, error) {
	var cold, storm, writes []float64
	for range rounds {
		r, err := poolsRound(ctx)
		if err != nil {
			return nil, err
		}
		cold, storm, writes = append(cold, r.cold), append(storm, r.storm), append(writes, r.restartWrites)
	}
	coldMedian, stormMedian := report.Percentile(cold, 50), report.Percentile(storm, 50)
	return []report.Row{
		report.Cost("pools-cold-start", coldMedian, 1900, "ms").Noted(tuned),
		report.Cost("pools-cold-start-shipped", coldMedian, 118300, "ms").Noted(shipped),
		report.Cost("pools-100-failovers", stormMedian, 1090, "ms").Noted(tuned),
		report.Cost("pools-100-failovers-shipped", stormMedian, 92200, "ms").Noted(shipped),
		report.Cost("pools-restart-writes", report.Percentile(writes, 100), 0, "calls"),
	}, nil
}

type round struct{ cold, storm, restartWrites float64 }

func poolsRound(ctx context.Context) (r round, err error) {
	s, err := NewSite(100, 3, 10, true)
	if err != nil {
		return r, err
	}
	defer s.Close()
	c, err := startCluster(ctx, s)
	if err != nil {
		return r, err
	}
	defer c.Stop()
	settle := func() error {
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Ready", "floatingippools", "--all", "--timeout=2m")
		bus.Sleep(ctx, time.Second)
		return err
	}
	bus.Sleep(ctx, time.Second)

	start := time.Now()
	up, err := c.up(s)
	if err != nil {
		return r, err
	}
	defer up.Kill()
	err = s.AwaitActive(ctx, s.Addresses())
	if r.cold = milliseconds(start); err != nil {
		return r, err
	}
	if err := settle(); err != nil {
		return r, err
	}

	failed, notOn := s.FirstHolders()
	start = time.Now()
	err = errors.Join(c.state(ctx, failed...), s.AwaitActive(ctx, notOn))
	if r.storm = milliseconds(start); err != nil {
		return r, err
	}

	up.Kill()
	s.Cloud.ResetCalls()
	if up, err = c.up(s); err != nil {
		return r, err
	}
	defer up.Kill()
	err = errors.Join(up.AwaitReady(ctx), settle())
	r.restartWrites = float64(len(s.Cloud.Calls(wire.Writes)))
	return r, err
}
