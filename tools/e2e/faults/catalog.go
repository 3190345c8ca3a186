package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"keelson.dev/keelson/libs/bus"
)

// Fault is one thing that goes wrong. Inject returns when the cause has been taken away again, which
// may be before Keelson has recovered.
type Fault struct {
	Name   string
	Inject func(context.Context, *Trial, *rand.Rand) error
}

// pause stops a replica for longer than it takes to replace it, and lets it go on.
func pause(ctx context.Context, replica *Replica, longer time.Duration) {
	replica.Signal(syscall.SIGSTOP)
	bus.Sleep(ctx, 3*time.Second+longer)
	replica.Signal(syscall.SIGCONT)
}

// Catalog is the faults that any workload meets.
var Catalog = []Fault{
	{"kill a replica", func(ctx context.Context, t *Trial, rng *rand.Rand) error {
		replica := t.pick(rng)
		replica.Kill()
		bus.Sleep(ctx, Spell(rng))
		return t.Start(ctx, replica)
	}},
	{"terminate a replica", func(ctx context.Context, t *Trial, rng *rand.Rand) error {
		replica := t.pick(rng)
		replica.Stop(10 * time.Second)
		return t.Start(ctx, replica)
	}},
	{"pause a replica", func(ctx context.Context, t *Trial, rng *rand.Rand) error {
		pause(ctx, t.pick(rng), Spell(rng)/2)
		return nil
	}},
	{"cut a replica off", func(ctx context.Context, t *Trial, rng *rand.Rand) error {
		replica := t.pick(rng)
		for _, proxy := range replica.proxies {
			proxy.Cut()
			defer proxy.Mend()
		}
		bus.Sleep(ctx, time.Second+Spell(rng))
		return nil
	}},
	{"kill a NATS leader", killLeader},
	{"restart all NATS servers", func(ctx context.Context, t *Trial, rng *rand.Rand) error {
		t.NATS.Stop()
		bus.Sleep(ctx, Spell(rng)/2)
		for i := range t.NATS.Servers {
			if err := t.NATS.StartServer(i); err != nil {
				return err
			}
		}
		return nil
	}},
	{"delete a stream", deleteStream},
	{"fill the store", fillStore},
}

// Spell returns how long a fault lasts: some end within a lease, and some after a takeover.
func Spell(rng *rand.Rand) time.Duration { return time.Duration(rng.Int64N(int64(3 * time.Second))) }

func (t *Trial) pick(rng *rand.Rand) *Replica {
	replica := t.Replicas[rng.IntN(len(t.Replicas))]
	t.Logf("  which is %s (%s)", replica.Label, replica.Name)
	return replica
}

func (t *Trial) pickStream(rng *rand.Rand, among ...bus.Stream) bus.Stream {
	s := among[rng.IntN(len(among))]
	t.Logf("  which is %s", s)
	return s
}

// stream waits until a stream is there and has a leader.
func (t *Trial) stream(ctx context.Context, s bus.Stream) (info *jetstream.StreamInfo, err error) {
	err = Until(ctx, func(ctx context.Context) error {
		stream, err := t.Conn.JS.Stream(ctx, string(s))
		if err != nil {
			return err
		}
		if info = stream.CachedInfo(); info.Cluster == nil || info.Cluster.Leader == "" {
			return fmt.Errorf("%s has no leader", s)
		}
		return nil
	})
	return info, err
}

func killLeader(ctx context.Context, t *Trial, rng *rand.Rand) error {
	info, err := t.stream(ctx, t.pickStream(rng, bus.State, bus.Intents, bus.Live))
	if err != nil {
		return err
	}
	i := slices.Index([]string{"n0", "n1", "n2"}, info.Cluster.Leader)
	t.NATS.Servers[i].Kill()
	bus.Sleep(ctx, 2*Spell(rng))
	return t.NATS.StartServer(i)
}

// deleteStream strikes once in a trial: with both the intents and the records gone, and a replica's
// memory too, there would be nothing left to go on.
func deleteStream(ctx context.Context, t *Trial, rng *rand.Rand) error {
	if t.deleted != "" {
		return killLeader(ctx, t, rng)
	}
	s := t.pickStream(rng, bus.Intents, bus.Intents, bus.State, bus.State, bus.Status, bus.Facts, bus.Secrets, bus.Meta, bus.Live)
	before, err := t.stream(ctx, s)
	if err != nil {
		return err
	}
	t.deleted = s
	t.history.startAgain(s)
	return Until(ctx, func(ctx context.Context) error {
		if stream, err := t.Conn.JS.Stream(ctx, string(s)); err != nil {
			return err
		} else if stream.CachedInfo().Created.Equal(before.Created) {
			return fmt.Errorf("%s has not been made anew (%w)", s, t.Conn.JS.DeleteStream(ctx, string(s)))
		}
		if s == bus.Intents {
			t.ledger.doubt()
		}
		return nil
	})
}

// fillStore gives a stream a limit and fills it to that, so that it refuses what does not fit.
func fillStore(ctx context.Context, t *Trial, rng *rand.Rand) error {
	s := t.pickStream(rng, bus.State, bus.Intents)
	filler := map[bus.Stream]string{bus.State: string(bus.StateSpace), bus.Intents: string(bus.ChildSpace)}[s] + ".filler."
	info, err := t.stream(ctx, s)
	if err != nil {
		return err
	}
	limit := func(bytes int64) error {
		info.Config.MaxBytes = bytes
		return Until(ctx, func(ctx context.Context) error {
			_, err := t.Conn.JS.UpdateStream(ctx, info.Config)
			return err
		})
	}
	if err := limit(int64(info.State.Bytes) + 256<<10); err != nil {
		return err
	}
	for size, n := 128<<10, 0; size > 32 && ctx.Err() == nil; n++ {
		if _, err := t.Conn.Append(ctx, bus.NewMsg(fmt.Sprint(filler, n), make([]byte, size))); err != nil {
			size /= 2
		}
	}
	bus.Sleep(ctx, time.Second+Spell(rng))
	return limit(-1)
}
