package zones

import (
	"context"
	"errors"
	"slices"

	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// write is a change that waits for its turn.
type write struct {
	ctx    context.Context
	change provider.Change
	// sent is given the outcome of a batch that another caller took the change along in.
	sent chan error
}

// errAlone has a change sent by itself, after a batch failed for a cause that may be another's.
var errAlone = errors.New("the batch failed")

// Apply makes a change, together with others that are waiting if the provider has batches. A batch
// is urgent if any of its changes is.
func (z *Zone) Apply(ctx context.Context, change provider.Change) error {
	zone, err := z.open(ctx)
	if err != nil {
		return err
	}
	if z.Limits().Batch > 0 {
		if err := z.applyTogether(zone, &write{ctx, change, make(chan error, 1)}); !errors.Is(err, errAlone) {
			return err
		}
		// Route 53 refuses a change while it works on another of the same zone.
		if err := z.writing.take(ctx); err != nil {
			return err
		}
		defer z.writing.pass()
	}
	return zone.Apply(ctx, []provider.Change{change})
}

func (z *Zone) applyTogether(zone provider.Zone, w *write) error {
	z.mu.Lock()
	z.queue = append(z.queue, w)
	z.mu.Unlock()
	select {
	case err := <-w.sent:
		return err
	case <-w.ctx.Done():
		z.dequeue(w, 0)
		return w.ctx.Err()
	case z.writing <- struct{}{}:
		defer z.writing.pass()
	}
	batch := z.dequeue(w, z.Limits().Batch)
	if len(batch) == 0 {
		return <-w.sent
	}
	return send(zone, batch)
}

// dequeue removes a write, and as many others as fit beside it in the room. It returns nothing if
// the write has been taken along already.
func (z *Zone) dequeue(first *write, room int) []*write {
	z.mu.Lock()
	defer z.mu.Unlock()
	if !slices.Contains(z.queue, first) {
		return nil
	}
	batch := []*write{first}
	room -= first.change.Size()
	z.queue = slices.DeleteFunc(z.queue, func(w *write) bool {
		sameName := func(other *write) bool { return other.change.Name == w.change.Name }
		if w.change.Size() > room || w.ctx.Err() != nil || slices.ContainsFunc(batch, sameName) {
			return w == first
		}
		batch, room = append(batch, w), room-w.change.Size()
		return true
	})
	return batch
}

// send makes the call for the batch's first write, and tells the others. It is cancelled as soon as
// one of them is, since that one's shard may have gone to another replica.
func send(zone provider.Zone, batch []*write) error {
	if len(batch) == 1 {
		return zone.Apply(batch[0].ctx, []provider.Change{batch[0].change})
	}
	outcome := errAlone
	defer func() {
		for _, w := range batch[1:] {
			w.sent <- outcome
		}
	}()
	ctx, cancel := context.WithCancel(batch[max(0, slices.IndexFunc(batch, func(w *write) bool { return budget.IsUrgent(w.ctx) }))].ctx)
	defer cancel()
	var changes []provider.Change
	for _, w := range batch {
		changes = append(changes, w.change)
		defer context.AfterFunc(w.ctx, cancel)()
	}
	if err := zone.Apply(ctx, changes); err == nil || provider.Throttled(err) {
		outcome = err
	}
	return outcome
}
