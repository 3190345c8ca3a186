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

// ForgetClearText takes intents that were refused for a secret in clear text out of the history.
// It follows the records, since an intent that is rejected meets no reconciler.
func ForgetClearText[T api.Object](rt *reconcile.Runtime, kind string, screen func(context.Context, api.Key, T) error) {
	rt.Sole("forgetting clear text in a "+kind, func(ctx context.Context) error {
		var removals sync.WaitGroup
		defer removals.Wait()
		return rt.Conn.NewFeed(bus.FeedConfig{
			Source: bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(api.Key{Kind: kind})},
			Handle: func(e bus.Entry) {
				if rec := refusedForClearText(e); rec != nil {
					removals.Go(func() {
						err := bus.Retry(ctx, func(ctx context.Context) error { return forget(ctx, rt.Conn, rec, screen) })
						if err != nil && ctx.Err() == nil {
							rt.Log.Warn("a secret in clear text is still in the history", zap.Stringer("object", rec.Key), zap.Error(err))
						}
					})
				}
			},
		}).Run(ctx)
	})
}

// forget looks at all the intents that a record covers, since one record may answer several.
func forget[T api.Object](ctx context.Context, conn *bus.Conn, rec *bus.Record, screen func(context.Context, api.Key, T) error) error {
	return conn.Scan(ctx, bus.Source{Stream: bus.Intents, Filter: bus.IntentSpace.Subject(rec.Key), History: true}, func(e bus.Entry) error {
		in, unreadable := bus.ParseIntent(e)
		clearText := false
		switch {
		case unreadable != nil || in.Op != bus.Apply || !rec.Intent.Covers(in.Position):
		case in.Position == rec.Intent && in.Origin == rec.Origin:
			// The bridge publishes its last intent again, unless the record shows it rejected.
			clearText = in.Origin == bus.Direct || saysClearText(rec, api.Accepted)
		case in.Position != rec.Intent || in.Origin == bus.Direct:
			obj, why := in.Object()
			if why == nil {
				why = screen(ctx, rec.Key, obj.(T))
			}
			clearText = why != nil && strings.Contains(why.Error(), v1alpha1.ClearTextAdvice)
		}
		if !clearText {
			return nil
		}
		return conn.RemoveAt(ctx, bus.Intents, in.Position)
	})
}

// refusedForClearText passes over children, whose parent would publish the intent again.
func refusedForClearText(e bus.Entry) *bus.Record {
	if !bytes.Contains(e.Data, []byte(v1alpha1.ClearTextAdvice)) {
		return nil
	}
	rec, err := bus.ParseRecord(e)
	if err != nil || rec.Key.IsChild() || !saysClearText(rec, api.Accepted) && !saysClearText(rec, api.Ready) {
		return nil
	}
	return rec
}

func saysClearText(rec *bus.Record, condition string) bool {
	return strings.Contains(api.ConditionOf(rec.Object, condition).GetMessage(), v1alpha1.ClearTextAdvice)
}
