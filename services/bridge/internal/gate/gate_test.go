package gate_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"keelson.dev/keelson/services/bridge/internal/gate"
)

func TestWorkRunsOnlyWhileAllGatesAreOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shut := errors.New("shut")
		a, b := gate.Closed(shut), gate.Closed(shut)
		var runs []context.Context
		go gate.While(t.Context(), []*gate.Gate{a, b}, func(ctx context.Context) {
			runs = append(runs, ctx)
			<-ctx.Done()
		})
		step := func(g *gate.Gate, reason error, want int) {
			t.Helper()
			g.Set(reason)
			if synctest.Wait(); len(runs) != want {
				t.Fatalf("%d runs, want %d", len(runs), want)
			}
		}
		step(a, nil, 0)
		step(a, shut, 0)
		step(b, nil, 0)
		step(a, nil, 1)
		step(a, nil, 1)
		if b.Set(shut); !errors.Is(context.Cause(runs[0]), shut) {
			t.Fatal("the work had not been told when Set returned")
		}
		step(b, nil, 2)
	})
}
