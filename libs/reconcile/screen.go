package reconcile

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
)

// screened returns the intents, with those that the controller's Screen refuses made invalid.
func (c *controller) screened(ctx context.Context, intents []*pending) (out []*pending) {
	if c.screen == nil || len(intents) == 0 {
		return intents
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	// The reconciler is likely to meet the same bug, and reports it on the object.
	defer func() {
		if p := recover(); p != nil {
			c.rt.Log.Error("panic while screening an intent", zap.Any("panic", p))
		}
	}()
	out = slices.Clone(intents)
	for i, in := range intents {
		if in.Op == bus.Apply && in.err == nil {
			judged := *in
			judged.err = c.screen(ctx, in.Key, in.object)
			out[i] = &judged
		}
	}
	return out
}
