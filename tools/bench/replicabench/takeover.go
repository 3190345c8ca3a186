// Package replicabench times what replicas are for: taking over from each other, and sharing work.
package replicabench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/e2e/faults"
)

const trials = 20

// Takeover signals one of three dns replicas on three NATS servers, under load, and at once changes
// an object that the replica owned. It times the signal to that object's being Ready.
func Takeover(ctx context.Context, _ string) (rows []report.Row, err error) {
	dir, err := os.MkdirTemp("", "keelson-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	trial, err := faults.Open(ctx, dir, func(string, ...any) {}, &faults.Records{Lasting: true})
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	t := &takeover{Trial: trial, deposed: map[string]uint64{}}
	if _, err := t.Conn.NC.Subscribe(string(bus.StatusSpace)+".>", t.see); err != nil {
		return nil, err
	}
	err = t.UnderLoad(ctx, 1, func(ctx context.Context) error {
		for _, way := range []struct {
			name   string
			signal syscall.Signal
			peer   float64
		}{{"kill", syscall.SIGKILL, 18800}, {"pause", syscall.SIGSTOP, 18100}, {"terminate", syscall.SIGTERM, 0}} {
			var times []float64
			for range trials {
				took, err := t.once(ctx, way.signal)
				if err != nil {
					return fmt.Errorf("%s: %w", way.name, err)
				}
				times = append(times, float64(took.Microseconds())/1000)
			}
			worst := report.Cost("takeover-"+way.name+"-worst", report.Percentile(times, 100), way.peer, "ms")
			if way.peer > 0 {
				worst = worst.Noted("controller-runtime at its defaults, measured earlier")
			}
			rows = append(rows, report.Cost("takeover-"+way.name+"-p50", report.Percentile(times, 50), 0, "ms"), worst)
		}
		return nil
	})
	if err == nil {
		err = t.Settle(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(rows, report.Cost("takeover-stale-writes", float64(t.stale), 0, "writes")), err
}

type takeover struct {
	*faults.Trial
	probes int

	mu sync.Mutex
	// deposed has, for each replica that was paused, the epoch from which it had been replaced.
	deposed map[string]uint64
	stale   int
}

func (t *takeover) see(msg *nats.Msg) {
	epoch, _ := strconv.ParseUint(msg.Header.Get(bus.EpochHeader), 10, 64)
	t.mu.Lock()
	defer t.mu.Unlock()
	if epoch != 0 && epoch < t.deposed[msg.Header.Get(bus.WriterHeader)] {
		t.stale++
	}
}

// probe changes one of a few objects, and returns its record once it is Ready.
func (t *takeover) probe(ctx context.Context, i int) (*bus.Record, error) {
	t.probes++
	name := fmt.Sprint("probe-", i)
	receipt, err := t.Client.Apply(ctx, faults.Record("builtin", name, name, t.probes))
	if err == nil {
		err = t.Wait(ctx, receipt)
	}
	if err != nil {
		return nil, err
	}
	return t.Record(ctx, receipt.Key)
}

// spread waits until every replica has work, and returns a probe that is a replica's.
func (t *takeover) spread(ctx context.Context, victim *faults.Replica) (probe int, err error) {
	err = faults.Until(ctx, func(ctx context.Context) error {
		owned := map[string]int{}
		for i := 0; i < 100 && len(owned) < len(t.Replicas); i++ {
			rec, err := t.probe(ctx, i)
			if err != nil {
				return err
			}
			owned[rec.Writer] = i
		}
		if probe = owned[victim.Name]; len(owned) < len(t.Replicas) {
			return errors.New("not every replica has work")
		}
		return nil
	})
	return probe, err
}

func (t *takeover) once(ctx context.Context, signal syscall.Signal) (time.Duration, error) {
	victim := t.Replicas[t.probes%len(t.Replicas)]
	// The pause lets the last rebalancing end, and varies where in a heartbeat the signal falls.
	bus.Sleep(ctx, time.Second+time.Duration(t.probes*37%400)*time.Millisecond)
	probe, err := t.spread(ctx, victim)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	victim.Signal(signal)
	rec, err := t.probe(ctx, probe)
	// A terminated replica may still have answered itself.
	for err == nil && rec.Writer == victim.Name {
		rec, err = t.probe(ctx, probe)
	}
	took := time.Since(start)
	if err != nil || !api.IsReady(rec.Object) {
		return 0, fmt.Errorf("the probe is not Ready: %w", err)
	}
	if signal == syscall.SIGSTOP {
		t.mu.Lock()
		t.deposed[victim.Name] = rec.Epoch
		t.mu.Unlock()
		victim.Signal(syscall.SIGCONT)
		return took, nil
	}
	<-victim.Done()
	return took, errors.Join(t.Start(ctx, victim), victim.AwaitReady(ctx))
}
