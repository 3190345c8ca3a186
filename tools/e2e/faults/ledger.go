package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// numberAnnotation tells in a status which intent it answers.
const numberAnnotation = "faults.keelson.dev/intent"

// ledger has every intent that was sent, to hold the stored records against.
type ledger struct {
	mu      sync.Mutex
	objects map[api.Key]*sent
}

type sent struct {
	// wants has the object of each valid intent, and nil for a tombstone.
	wants []api.Object
	// floor is the oldest of them that may be in force: the last acknowledged one, unless that may
	// have gone with its stream. accepted is the last one that a status has shown.
	floor, accepted int
	// rejected says that an invalid intent came last, and must show.
	rejected bool
}

func (l *ledger) edit(key api.Key, change func(*sent)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.objects == nil {
		l.objects = map[api.Key]*sent{}
	}
	if l.objects[key] == nil {
		l.objects[key] = &sent{wants: []api.Object{nil}}
	}
	change(l.objects[key])
}

// send repeats an intent until it is acknowledged, as a producer that means it would.
func (t *Trial) send(ctx context.Context, key api.Key, want api.Object) error {
	in, n := bus.Intent{Key: key, Op: bus.Delete}, 0
	t.ledger.edit(key, func(s *sent) {
		if n = len(s.wants); want != nil {
			want.GetMetadata().Annotations = map[string]string{numberAnnotation: strconv.Itoa(n)}
		}
		s.wants = append(s.wants, want)
	})
	if want != nil {
		var err error
		if in, err = t.Intent(want); err != nil {
			return err
		}
	}
	return t.publish(ctx, in, func(s *sent) { s.floor, s.rejected = n, false })
}

func (t *Trial) publish(ctx context.Context, in bus.Intent, acknowledged func(*sent)) error {
	// Append itself goes through outages under one message ID, so nothing is stored twice or late.
	patient, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()
	err := Until(patient, func(context.Context) error {
		_, err := t.Conn.Append(patient, in.Msg())
		return err
	})
	if err == nil {
		t.ledger.edit(in.Key, acknowledged)
	}
	return err
}

// Apply publishes a valid intent, which must come into force. Its object must then be Ready.
func (t *Trial) Apply(ctx context.Context, obj api.Object) error {
	return t.send(ctx, t.Key(obj), proto.CloneOf(obj))
}

// Delete publishes a tombstone, which must remove its object.
func (t *Trial) Delete(ctx context.Context, key api.Key) error { return t.send(ctx, key, nil) }

// Spoil publishes an invalid intent, which must be visibly rejected and change nothing.
func (t *Trial) Spoil(ctx context.Context, key api.Key) error {
	return t.publish(ctx, bus.Intent{Key: key, Data: []byte(`{"spec":{"nonsense":1}}`)}, func(s *sent) { s.rejected = true })
}

// State publishes facts and Secrets, which have no status, until they are acknowledged.
func (t *Trial) State(ctx context.Context, objects ...api.Object) error {
	patient, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()
	return Until(patient, func(context.Context) error {
		_, err := t.ApplyAll(patient, objects)
		return err
	})
}

// doubt is for after the intents' stream was deleted: only what had been accepted must stay.
func (l *ledger) doubt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.objects {
		s.floor, s.rejected = 0, false
	}
}

func (l *ledger) noteAccepted(rec *bus.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.objects[rec.Key]; s != nil {
		n, _ := strconv.Atoi(rec.Object.GetMetadata().GetAnnotations()[numberAnnotation])
		s.accepted = max(s.accepted, n)
	}
}

func (l *ledger) check(records map[api.Key]*bus.Record) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, s := range l.objects {
		rec := records[key]
		inForce := func(want api.Object) bool {
			if want == nil {
				return !rec.InForce()
			}
			return rec.InForce() && api.SameSpec(rec.Object, want) && rec.Object.GetMetadata().GetDeletionTimestamp() == nil &&
				rec.Object.GetMetadata().GetAnnotations()[numberAnnotation] == want.GetMetadata().GetAnnotations()[numberAnnotation]
		}
		shown := rec != nil && api.ConditionOf(rec.Object, api.Accepted) != nil
		if !slices.ContainsFunc(s.wants[min(max(s.floor, s.accepted), len(s.wants)-1):], inForce) || (s.rejected && !shown) {
			err = errors.Join(err, fmt.Errorf("%s does not answer intent %d (rejected: %v): %+v", key, len(s.wants)-1, s.rejected, rec))
		}
	}
	for key, rec := range records {
		// Behind a rejected intent, the accepted spec must be doing well.
		ready := api.ConditionOf(rec.Object, api.Ready)
		well := ready.GetStatus() == api.True || (ready.GetReason() == api.ReasonInvalid && len(api.StatusOf(rec.Object).GetConditions()) == 2)
		if rec.InForce() && !well {
			err = errors.Join(err, fmt.Errorf("%s is not Ready: %v", key, api.StatusOf(rec.Object).GetConditions()))
		}
	}
	return err
}
