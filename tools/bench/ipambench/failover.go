package ipambench

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/wire"
)

const (
	failovers = 100
	earlier   = "flipop, measured earlier"
)

// Failover fails one holder after the other in a pool of 3 addresses on 6 nodes: by a fact from the
// Go client, and then by a patch at a real API server.
func Failover(ctx context.Context, _ string) (rows []report.Row, err error) {
	for _, way := range []struct {
		name  string
		start func(context.Context, *Site) (stateFunc, func(), error)
	}{{"failover", direct}, {"failover-kubernetes", throughKubernetes}} {
		s, err := NewSite(1, 3, 6, true)
		if err != nil {
			return nil, err
		}
		defer s.Close()
		state, stop, err := way.start(ctx, s)
		if err != nil {
			return nil, err
		}
		times, err := timeFailovers(ctx, s, state)
		if stop(); err != nil {
			return nil, err
		}
		dnsWrites := len(s.Cloud.Calls(wire.Under("/v2/domains"), wire.Writes))
		rows = append(rows,
			report.Cost(way.name+"-p50", report.Percentile(times, 50), 1013, "ms").Noted(earlier),
			report.Cost(way.name+"-p99", report.Percentile(times, 99), 1017, "ms").Noted(earlier),
			report.Cost(way.name+"-calls", float64(len(s.Cloud.Calls()))/failovers, 6, "calls").Noted(earlier),
			report.Cost(way.name+"-dns-writes", float64(dnsWrites)/failovers, 2, "calls").Noted(earlier))
	}
	return rows, nil
}

type stateFunc func(context.Context, ...api.Object) error

// Follow shows a site the status events of its pools.
func Follow(c *client.Client, s *Site) error {
	_, err := c.Conn.NC.Subscribe(bus.StatusSpace.Filter(api.Key{Kind: "floatingippool"}), func(msg *nats.Msg) { s.See(msg.Data) })
	return err
}

func direct(ctx context.Context, s *Site) (stateFunc, func(), error) {
	up, err := peer.StartUp(s.Dir, peer.DigitalOceanAt(s.Server.URL), "--services=ipam,dns")
	if err != nil {
		return nil, nil, err
	}
	c, err := up.Connect(ctx)
	if err != nil {
		up.Kill()
		return nil, nil, err
	}
	stop := func() { c.Close(); up.Kill() }
	state := func(ctx context.Context, objects ...api.Object) error {
		receipts, err := c.ApplyAll(ctx, objects)
		if err != nil {
			return err
		}
		return c.Wait(ctx, receipts...)
	}
	if err := errors.Join(Follow(c, s), state(ctx, s.Objects()...)); err != nil {
		stop()
		return nil, nil, err
	}
	return state, stop, nil
}

func throughKubernetes(ctx context.Context, s *Site) (stateFunc, func(), error) {
	c, err := startCluster(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	up, err := c.up(s)
	if err != nil {
		c.Stop()
		return nil, nil, err
	}
	stop := func() { up.Kill(); c.Stop() }
	if _, err := c.Kubectl(ctx, "", "wait", "--for=condition=Ready", "floatingippools", "--all"); err != nil {
		stop()
		return nil, nil, err
	}
	return c.state, stop, nil
}

func timeFailovers(ctx context.Context, s *Site, state stateFunc) (times []float64, err error) {
	if err := s.AwaitActive(ctx, s.Addresses()); err != nil {
		return nil, err
	}
	s.Cloud.ResetCalls()
	ips := s.Pools[0].GetSpec().GetIps()
	for i := range failovers {
		ip := ips[i%len(ips)]
		node, start := s.Holder(ip, false), time.Now()
		if err := errors.Join(state(ctx, node), s.AwaitActive(ctx, map[string]string{ip: node.GetMetadata().GetName()})); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(start))
		if err := state(ctx, Readiness(node, true)); err != nil {
			return nil, err
		}
		bus.Sleep(ctx, 50*time.Millisecond)
	}
	return times, nil
}

func milliseconds(since time.Time) float64 { return float64(time.Since(since).Microseconds()) / 1000 }
