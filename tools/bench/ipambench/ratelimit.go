package ipambench

import (
	"context"
	"net/http"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/wire"
)

const idleFor = 6 * time.Minute

// RateLimit is the cold start of Pools under DigitalOcean's real rate limits, in real time, and then
// an idle spell. It takes about twelve minutes, most of them waiting.
func RateLimit(ctx context.Context, _ string) ([]report.Row, error) {
	s, err := NewSite(100, 3, 10, true)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Cloud.SetLimits(digitalocean.RealLimits(1)...)
	c, err := startCluster(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.Stop()
	start := time.Now()
	up, err := c.up(s)
	if err != nil {
		return nil, err
	}
	defer up.Kill()
	if _, err := c.Kubectl(ctx, "", "wait", "--for=condition=Ready", "floatingippools", "--all", "--timeout=20m"); err != nil {
		return nil, err
	}
	rows := []report.Row{
		report.Cost("ratelimit-cold-start", time.Since(start).Seconds(), 0, "s"),
		report.Cost("ratelimit-cold-start-calls", float64(len(s.Cloud.Calls())), 1333, "calls").Noted(earlier),
		report.Cost("ratelimit-429s", float64(len(s.Cloud.Calls(wire.Status(http.StatusTooManyRequests)))), 0, "calls"),
	}
	s.Cloud.ResetCalls()
	bus.Sleep(ctx, idleFor)
	hourly := func(prefix string) float64 { return float64(len(s.Cloud.Calls(wire.Under(prefix)))) / idleFor.Hours() }
	return append(rows,
		report.Cost("idle-address-calls", hourly("/v2/")-hourly("/v2/domains"), 3600, "calls/h").Noted(earlier),
		report.Cost("idle-dns-calls", hourly("/v2/domains"), 0, "calls/h").Noted("flipop does not check DNS"),
	), ctx.Err()
}
