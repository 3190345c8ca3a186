package work_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/bridge/internal/work"
)

func TestLagCountsThroughFailuresUntilAKeySucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		q := work.NewQueue(zap.NewNop(), time.Second)
		defer q.Stop()
		defer cancel()
		var mended atomic.Bool
		q.Start(ctx, 1, func(context.Context, api.Key) error {
			if mended.Load() {
				return nil
			}
			return errors.New("refused")
		})
		q.Add(api.Key{Name: "a"})
		if time.Sleep(time.Minute); q.Lag() != time.Minute {
			t.Errorf("the lag is %s", q.Lag())
		}
		mended.Store(true)
		if time.Sleep(2 * time.Second); q.Lag() != 0 {
			t.Errorf("the lag is still %s", q.Lag())
		}
	})
}

func TestEachNamesTheKeyThatFailed(t *testing.T) {
	keys := []api.Key{{Kind: "pod", Namespace: "web", Name: "big"}}
	err := work.Each(t.Context(), keys, 1, func(context.Context, api.Key) error { return errors.New("refused") })
	if err == nil || err.Error() != "Pod web/big: refused" {
		t.Errorf("got %v", err)
	}
}
