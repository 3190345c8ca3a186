package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// A Goal says whether a record is what is waited for, or that it will not become so. It is shown
// only records that have taken the receipt's intent into account.
type Goal func(Receipt, *bus.Record) (reached bool, err error)

// NotReadyError says that an intent was rejected, or that its object needs a person.
type NotReadyError struct {
	Key             api.Key
	Reason, Message string
}

func (e *NotReadyError) Error() string { return fmt.Sprintf("%s: %s: %s", e.Key, e.Reason, e.Message) }

// Done is the Goal of an intent itself: that the object is Ready, or for a deletion, gone.
func Done(r Receipt, rec *bus.Record) (bool, error) {
	if r.Op != bus.Apply && rec.Deleted {
		return true, nil
	}
	// While the object is ours, a NotOwner is about somebody else's intent.
	no := api.ConditionOf(rec.Object, api.Accepted)
	if no != nil && (no.GetReason() != api.ReasonNotOwner || rec.Origin != bus.Direct) {
		return false, &NotReadyError{r.Key, no.GetReason(), no.GetMessage()}
	}
	if stalled := api.ConditionOf(rec.Object, api.Stalled); stalled != nil {
		return false, &NotReadyError{r.Key, stalled.GetReason(), stalled.GetMessage()}
	}
	if deleting := rec.Object.GetMetadata().GetDeletionTimestamp() != nil; deleting != (r.Op != bus.Apply) {
		return false, &NotReadyError{r.Key, "Superseded", "a later intent has undone this one"}
	}
	return r.Op == bus.Apply && api.IsReady(rec.Object), nil
}

// Wait waits until the intents have been made true.
func (c *Client) Wait(ctx context.Context, receipts ...Receipt) error {
	return c.WaitFor(ctx, receipts, Done)
}

// Latest returns the receipt of an object's last intent, which has no Seq if none is kept.
func (c *Client) Latest(ctx context.Context, key api.Key) (Receipt, error) {
	e, err := c.Conn.Last(ctx, bus.Intents, bus.AnyIntentSpace.Subject(key))
	return Receipt{Key: key, Op: bus.Apply, Seq: e.Seq}, err
}

// WaitFor waits until every object has reached a goal or failed it; calls of the goal never overlap.
// The error has a line for each that failed, and for each that was left when the context ended.
// Facts and Secrets have no status, and are not waited for.
func (c *Client) WaitFor(ctx context.Context, receipts []Receipt, goal Goal) error {
	w := &waiter{goal: goal, open: map[api.Key]Receipt{}, last: map[api.Key]*bus.Record{}}
	for _, r := range receipts {
		if api.KindByToken(r.Key.Kind).Class == api.Intents {
			w.open[r.Key] = r
		}
	}
	if len(w.open) == 0 {
		return nil
	}
	created, err := c.Conn.Created(ctx, bus.Intents)
	if err != nil {
		return err
	}
	w.since = created.UnixNano()
	g, inner := errgroup.WithContext(ctx)
	for _, filter := range filters(slices.Collect(maps.Keys(w.open))) {
		g.Go(func() error {
			if err := c.follow(inner, bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(filter)}, w.see); err != nil {
				return err
			}
			return ErrStop
		})
	}
	if err := g.Wait(); !errors.Is(err, ErrStop) {
		w.failed = append(w.failed, w.unfinished(err))
	}
	return errors.Join(w.failed...)
}

type waiter struct {
	goal Goal
	// since is when the intents' stream was made. A position from before that is not comparable.
	since int64

	mu     sync.Mutex
	open   map[api.Key]Receipt
	last   map[api.Key]*bus.Record
	failed []error
}

func (w *waiter) see(e bus.Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, err := bus.ParseRecordHead(e)
	if err != nil {
		return err
	}
	r, open := w.open[head.Key]
	if !open || (r.Seq != 0 && (head.Intent.Seq < r.Seq || (head.Intent.Seq > r.Seq && head.Intent.Time < w.since))) {
		return nil
	}
	if w.last[r.Key], err = bus.ParseRecord(e); err != nil {
		return err
	}
	reached, err := w.goal(r, w.last[r.Key])
	if err != nil {
		w.failed = append(w.failed, err)
	}
	if reached || err != nil {
		delete(w.open, r.Key)
		delete(w.last, r.Key)
	}
	if len(w.open) == 0 {
		return ErrStop
	}
	return nil
}

func (w *waiter) unfinished(cause error) error {
	const shown = 10
	var b strings.Builder
	for i, key := range slices.SortedFunc(maps.Keys(w.open), api.Key.Compare) {
		switch rec := w.last[key]; {
		case i == shown:
			return fmt.Errorf("%w, waiting for:%s\n  and %d more", cause, &b, len(w.open)-shown)
		case rec == nil:
			fmt.Fprintf(&b, "\n  %s: not taken up yet; is the %s service running?", key, api.KindByToken(key.Kind).GetService())
		default:
			ready := api.ConditionOf(rec.Object, api.Ready)
			fmt.Fprintf(&b, "\n  %s: %s", key, strings.TrimSuffix(ready.GetReason()+": "+ready.GetMessage(), ": "))
		}
	}
	return fmt.Errorf("%w, waiting for:%s", cause, &b)
}

// filters covers the keys: a few each by itself, and many by what they have in common.
func filters(keys []api.Key) []api.Key {
	if len(keys) <= 16 {
		return keys
	}
	common := keys[0]
	common.Name = ""
	for _, key := range keys {
		if key.Kind != common.Kind {
			common.Kind = ""
		}
		if key.Cluster != common.Cluster {
			common.Cluster = ""
		}
		if key.Namespace != common.Namespace {
			common.Namespace = ""
		}
	}
	return []api.Key{common}
}
