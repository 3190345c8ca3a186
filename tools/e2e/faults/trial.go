package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/bus"
)

// Workload is a service's part in a trial.
type Workload interface {
	// Open starts its simulated providers, and says what to run.
	Open(context.Context, *Trial) ([]Program, error)
	// Prepare makes its first objects, before any fault.
	Prepare(context.Context, *Trial) error
	// Step makes one change, through Trial.Apply and Trial.Delete. Steps never overlap.
	Step(context.Context, *Trial, *rand.Rand) error
	// Check returns what is not yet right at the providers, given the stored records. It is repeated
	// until it returns nil, and may return a Violation for what can never come right.
	Check(context.Context, *Trial, []*bus.Record) error
	Close()
}

// Workloads returns the workloads of one trial.
func Workloads(seed uint64) []Workload {
	all := []Workload{&Pools{}, &Records{}, &Devices{}}
	// An API server takes as long to start as the rest takes to run.
	if seed%10 == 0 {
		all = append(all, &Resources{})
	}
	return all
}

// Violation is a broken promise, as opposed to work that is not done yet.
type Violation struct{ error }

// Violated returns a Violation.
func Violated(format string, args ...any) error { return Violation{fmt.Errorf(format, args...)} }

// Trial is one rig with its load.
type Trial struct {
	*Rig
	Logf func(format string, args ...any)
	// Own is the faults that workloads have added for their own peers. One of them always strikes.
	Own []Fault

	workloads []Workload
	ledger    ledger
	history   history
	deleted   bus.Stream
}

const (
	faultsInATrial = 3
	stepEvery      = 80 * time.Millisecond
	// settleWithin allows for the longest backoff, which is a minute.
	settleWithin = 2 * time.Minute
)

// Open starts a rig with workloads, and returns when their first objects are Ready.
func Open(ctx context.Context, dir string, logf func(string, ...any), workloads ...Workload) (*Trial, error) {
	rig, err := NewRig(ctx, dir)
	if err != nil {
		return nil, err
	}
	t := &Trial{Rig: rig, Logf: logf}
	if err := t.open(ctx, workloads); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Trial) open(ctx context.Context, workloads []Workload) error {
	if _, err := t.Conn.NC.Subscribe(string(bus.StatusSpace)+".>", t.observe); err != nil {
		return err
	}
	var programs []Program
	for _, w := range workloads {
		more, err := w.Open(ctx, t)
		if err != nil {
			return err
		}
		t.workloads, programs = append(t.workloads, w), append(programs, more...)
	}
	if err := t.Run(ctx, programs...); err != nil {
		return err
	}
	for _, w := range workloads {
		if err := w.Prepare(ctx, t); err != nil {
			return err
		}
	}
	return t.Settle(ctx)
}

// Close ends everything.
func (t *Trial) Close() {
	t.Rig.Close()
	for _, w := range t.workloads {
		w.Close()
	}
}

// UnderLoad runs a function while the workloads make their changes.
func (t *Trial) UnderLoad(ctx context.Context, seed uint64, during func(context.Context) error) error {
	g, ctx := errgroup.WithContext(ctx)
	// A step that has begun is finished, so that it is known what was acknowledged.
	loading, stop := context.WithCancel(ctx)
	for i, w := range t.workloads {
		g.Go(func() (err error) {
			for rng := rand.New(rand.NewPCG(seed, uint64(i+1))); err == nil && bus.Sleep(loading, stepEvery); {
				err = w.Step(ctx, t, rng)
			}
			return err
		})
	}
	g.Go(func() error {
		defer stop()
		return during(ctx)
	})
	return g.Wait()
}

// Strike runs the schedule of a seed under load, and returns what is wrong afterwards.
func (t *Trial) Strike(ctx context.Context, seed uint64, catalog []Fault) error {
	rng := rand.New(rand.NewPCG(seed, 0))
	err := t.UnderLoad(ctx, seed, func(ctx context.Context) error {
		for i := range faultsInATrial {
			fault := catalog[rng.IntN(len(catalog))]
			if i == 1 && len(t.Own) > 0 {
				fault = t.Own[rng.IntN(len(t.Own))]
			}
			bus.Sleep(ctx, 200*time.Millisecond+Spell(rng)/3)
			t.Logf("%s fault: %s", time.Now().Format("15:04:05.000"), fault.Name)
			if err := fault.Inject(ctx, t, rng); err != nil {
				return fmt.Errorf("%s: %w", fault.Name, err)
			}
		}
		bus.Sleep(ctx, 500*time.Millisecond)
		return nil
	})
	if err != nil {
		return err
	}
	return t.Settle(ctx)
}

// Settle waits until every invariant holds.
func (t *Trial) Settle(ctx context.Context) error {
	return Until(ctx, func(ctx context.Context) error {
		for _, replica := range t.Replicas {
			select {
			case <-replica.Done():
				return Violated("%s has exited:\n%s", replica.Label, replica.Tail())
			default:
			}
		}
		if err := t.history.violation(); err != nil {
			return err
		}
		records, err := t.stored(ctx)
		if err != nil {
			return err
		}
		err = t.ledger.check(records)
		for _, w := range t.workloads {
			err = errors.Join(err, w.Check(ctx, t, inForce(records)))
		}
		return err
	})
}

// Until repeats an attempt until it succeeds, finds a Violation, or has had its time.
func Until(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()
	var last error
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		short, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := attempt(short)
		cancel()
		if _, broken := errors.AsType[Violation](err); err == nil || broken {
			return err
		}
		if ctx.Err() == nil || last == nil {
			last = err
		}
		if !bus.Sleep(ctx, pause) {
			return last
		}
	}
}
