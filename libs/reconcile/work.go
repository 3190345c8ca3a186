package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
	"keelson.dev/keelson/libs/shard"
)

// work runs one object once.
func (c *controller) work(key api.Key, place queue.Place, priority queue.Priority) {
	c.mu.Lock()
	o := c.objects[key]
	var hold *shard.Hold
	if o != nil && o.place != place {
		c.enqueue(key, o, priority)
	} else if o != nil {
		hold = c.rt.shards.Hold(o.shard)
	}
	if hold == nil {
		c.mu.Unlock()
		return
	}
	defer hold.Release()
	o.running = true
	stored, intents := o.record, o.pending
	c.mu.Unlock()

	started := time.Now()
	s := &session{controller: c, hold: hold, stored: stored, draft: admit(key, stored, c.screened(hold.Context, intents)), urgent: priority == queue.Urgent}
	var err error
	if stored != nil || len(intents) > 0 {
		err = c.advance(hold.Context, s, place)
	}
	c.measure(err, time.Since(started))
	c.finish(key, o, s, err)
}

// advance takes an object one step towards what its intents ask for.
func (c *controller) advance(ctx context.Context, s *session, place queue.Place) error {
	d := s.draft
	switch {
	case s.stored.InForce() && s.stored.Epoch > s.hold.Epoch:
		s.hold.Outranked(s.stored.Epoch)
		return shard.ErrLost
	case d.Deleted && s.stored != nil && s.stored.Deleted && d.Intent == s.stored.Intent:
		if isLost(s.stored) {
			return s.handOn(ctx)
		}
		return c.collect(ctx, s)
	case d.Deleted:
		d.bury(api.ReasonDeleted, nil)
		return s.handOn(ctx)
	case !d.InForce():
		return s.handOn(ctx)
	case d.abandon:
		return c.abandon(ctx, s)
	case c.place(d.Key, d.Object).Group != place.Group:
		// The new spec belongs to another shard, whose owner goes on from here under its own epoch.
		return s.handOn(ctx)
	}
	err := c.run(ctx, s)
	if errors.Is(err, bus.ErrConflict) || s.hold.Err() != nil {
		return errors.Join(err, s.hold.Err())
	}
	if err != nil && classify(err).class == unsettled && !s.dirty() {
		return err
	}
	if err == nil && s.Deleting() {
		d.bury(api.ReasonDeleted, s.left)
	} else {
		d.conclude(err)
	}
	stored := s.commitIfChanged(ctx)
	if errors.Is(stored, errTooLarge) && !d.Deleted {
		// The status that is stored has room for saying so.
		s.revertStatus()
		d.conclude(stored)
		err, stored = stored, s.commitIfChanged(ctx)
	}
	if stored != nil {
		return stored
	}
	return err
}

func (c *controller) run(ctx context.Context, s *session) (err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer c.contain(s, &err)
	if s.Deleting() {
		s.draft.conditions.remove(api.Stalled)
		s.draft.conditions.set(api.Ready, false, api.ReasonDeleting, "cleaning up", s.draft.Object.GetMetadata().GetGeneration())
		for _, f := range c.rt.families[c.kind.Token] {
			if err := f.removeAll(ctx, s); err != nil {
				return err
			}
		}
	}
	return c.reconcile(ctx, s)
}

// contain turns a panic into an error, and takes back the half-made status.
func (c *controller) contain(s *session, err *error) {
	if p := recover(); p != nil {
		c.rt.Log.Error("panic", zap.Stringer("object", s.Key()), zap.Any("panic", p), zap.ByteString("stack", debug.Stack()))
		*err = Failed("Panic", fmt.Errorf("the %s service hit a bug on this object; its log has the details", c.rt.Service))
		s.revertStatus()
	}
}

func (c *controller) abandon(ctx context.Context, s *session) error {
	var left []string
	for _, f := range c.rt.families[c.kind.Token] {
		held, err := f.abandonAll(ctx, s)
		if err != nil {
			return err
		}
		left = append(left, held...)
	}
	s.draft.bury(api.ReasonAbandoned, left)
	return s.handOn(ctx)
}

// collect removes all trace of a deleted object once its retention is over. The record goes last:
// while it is there, it covers the intents.
func (c *controller) collect(ctx context.Context, s *session) error {
	rec, conn := s.stored, c.rt.Conn
	if left := c.rt.retained(rec); left > 0 {
		s.After(left)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	intents := bus.AnyIntentSpace.Subject(rec.Key)
	intent, err := conn.Last(ctx, bus.Intents, intents)
	if err != nil || (!intent.Gone() && !rec.Intent.Covers(bus.PositionOf(intent))) {
		s.After(recheckEvery)
		return err
	}
	event, err := conn.Last(ctx, bus.Status, bus.StatusSpace.Subject(rec.Key))
	if err != nil {
		return err
	}
	if !event.Gone() && event.Header.Get(bus.IntentHeader) != rec.Intent.String() {
		return errors.New("the status stream does not have the deletion yet")
	}
	if err := errors.Join(conn.Purge(ctx, bus.Intents, intents, intent.Seq), conn.Purge(ctx, bus.Status, event.Subject, event.Seq)); err != nil {
		return err
	}
	subject := bus.StateSpace.Subject(rec.Key)
	if err := conn.Purge(ctx, bus.State, subject, rec.Revision); err != nil {
		return err
	}
	return c.records.feed.Refresh(ctx, subject)
}

// finish decides when the object runs next.
func (c *controller) finish(key api.Key, o *object, s *session, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o.running = false
	c.depend(key, o, s.topics)
	due, priority := s.due, queue.Normal
	if !IsFailure(err) {
		o.failures = 0
	} else if o.failures++; s.hold.Err() == nil && !errors.Is(err, bus.ErrConflict) {
		c.rt.Log.Warn("not reconciled", zap.Stringer("object", key), zap.Int("failures", o.failures), zap.Error(err))
	}
	if err != nil {
		if retry := time.Now().Add(retryAfter(err, o.failures)); due.IsZero() || retry.Before(due) {
			due, priority = retry, queue.Background
		}
	}
	if s.urgent && o.failures > 0 {
		priority = queue.Urgent
	}
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	if !due.IsZero() {
		o.timer = time.AfterFunc(time.Until(due), func() { c.wake(key, priority) })
	}
	if revision(o.record) != revision(s.stored) || s.handedOn || (o.record != nil && isLost(o.record) && err == nil) {
		c.enqueue(key, o, max(priority, queue.Normal))
	}
	c.forgetIfEmpty(key, o)
}

func revision(rec *bus.Record) uint64 {
	if rec == nil {
		return 0
	}
	return rec.Revision
}
