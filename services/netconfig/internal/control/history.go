package control

import (
	"bytes"
	"context"
	"strings"
	"sync"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
)

// forgetClearText takes intents that were refused for a secret in clear text out of the history.
// It follows the records, since an intent that is rejected meets no reconciler.
func forgetClearText(rt *reconcile.Runtime, kind string) {
	rt.Sole("forgetting clear text in a "+kind, func(ctx context.Context) error {
		var removals sync.WaitGroup
		defer removals.Wait()
		return rt.Conn.NewFeed(bus.FeedConfig{
			Source: bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(api.Key{Kind: kind})},
			Handle: func(e bus.Entry) {
				if rec := refusedForClearText(e); rec != nil {
					removals.Go(func() {
						err := bus.Retry(ctx, func(ctx context.Context) error { return rt.Conn.RemoveAt(ctx, bus.Intents, rec.Intent) })
						if err != nil && ctx.Err() == nil {
							rt.Log.Warn("a secret in clear text is still in the history", zap.Stringer("object", rec.Key), zap.Error(err))
						}
					})
				}
			},
		}).Run(ctx)
	})
}

// refusedForClearText returns only a direct producer's record: a bridge or parent would publish its intent again.
func refusedForClearText(e bus.Entry) *bus.Record {
	if !bytes.Contains(e.Data, []byte(v1alpha1.ClearTextAdvice)) {
		return nil
	}
	rec, err := bus.ParseRecord(e)
	if err != nil || rec.Origin != bus.Direct || rec.Object.GetMetadata().GetDeletionTimestamp() != nil ||
		!strings.Contains(api.ConditionOf(rec.Object, api.Ready).GetMessage(), v1alpha1.ClearTextAdvice) {
		return nil
	}
	return rec
}
