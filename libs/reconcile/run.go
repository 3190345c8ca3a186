package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/shard"
)

// Run is one run of a reconciler on one object. It is not safe for concurrent use.
type Run[T api.Object] struct {
	// Object is the run's own copy. Its Status is never nil, and is the reconciler's to edit or
	// replace, but for observedGeneration and conditions. The rest must not be changed.
	Object T
	*session
}

func newRun[T api.Object](s *session) *Run[T] {
	api.SetConditions(s.draft.Object, 0, s.draft.conditions)
	return &Run[T]{Object: s.draft.Object.(T), session: s}
}

// session is a Run without its type.
type session struct {
	controller *controller
	// hold is nil in a plan.
	hold *shard.Hold
	// stored is the record as this run last knew it to be. Writes are conditional on its revision.
	stored *bus.Record
	draft  *draft

	urgent bool
	due    time.Time
	topics map[string]struct{}
	// handedOn says that the record was stored for another run to go on from.
	handedOn bool
	// left is what the object's deleted children have left behind.
	left []string
}

var (
	errPlanOnly = errors.New("a plan cannot change anything")
	errTooLarge = Failed("StatusTooLarge", errors.New("the spec and its new status together are more than the NATS server's max_payload; "+
		"make the object smaller, or raise that setting"))
)

// Key returns the object's key.
func (s *session) Key() api.Key { return s.draft.Key }

// Created returns when the object was made.
func (s *session) Created() time.Time {
	return s.draft.Object.GetMetadata().GetCreationTimestamp().AsTime()
}

// Deleting reports whether the object's deletion has been asked for.
func (s *session) Deleting() bool { return s.draft.Object.GetMetadata().GetDeletionTimestamp() != nil }

// Urgent reports whether a failure caused this run.
func (s *session) Urgent() bool { return s.urgent }

// Installation returns the ID with which, beside the key, things at providers are marked as ours.
func (s *session) Installation() string { return s.controller.rt.Installation }

// Log returns a logger that names the object.
func (s *session) Log() *zap.Logger { return s.controller.rt.Log.With(zap.Stringer("object", s.Key())) }

// After asks for another run no later than this from now.
func (s *session) After(d time.Duration) {
	if due := time.Now().Add(d); s.due.IsZero() || due.Before(s.due) {
		s.due = due
	}
}

// DependOn implements Reader.
func (s *session) DependOn(topic string) {
	if _, has := s.topics[topic]; has || s.hold == nil {
		return
	}
	if s.topics == nil {
		s.topics = map[string]struct{}{}
	}
	s.topics[topic] = struct{}{}
	s.controller.rt.topics.add(topic, reader{s.controller, s.Key()})
}

// SetCondition sets a condition of the kind's own. It stays until it is set again or cleared.
func (s *session) SetCondition(typ string, holds bool, reason, message string) {
	s.draft.conditions.set(typ, holds, reason, message, s.draft.Object.GetMetadata().GetGeneration())
}

// ClearCondition removes a condition of the kind's own.
func (s *session) ClearCondition(typ string) { s.draft.conditions.remove(typ) }

// Claim must succeed before a side effect. It makes sure that the spec being acted on is stored,
// and that no earlier owner can store anything any more. Mostly both are so, and it costs nothing;
// otherwise it is a Checkpoint.
func (s *session) Claim(ctx context.Context) error {
	if s.hold == nil {
		return errPlanOnly
	}
	if s.claimed() {
		return s.hold.Err()
	}
	return s.commitToAct(ctx)
}

// commitToAct looks at the hold again, since waiting for the write is where a pause mostly falls.
func (s *session) commitToAct(ctx context.Context) error {
	if err := s.commit(ctx, s.hold.Epoch); err != nil {
		return err
	}
	return s.hold.Err()
}

// Checkpoint is Claim that also stores the status as it is now, so that whoever runs next knows
// what this run was about to do.
func (s *session) Checkpoint(ctx context.Context) error {
	if s.hold != nil && s.changed() {
		return s.commitToAct(ctx)
	}
	return s.Claim(ctx)
}

func (s *session) claimed() bool { return !s.dirty() && s.stored.Epoch == s.hold.Epoch }

// dirty reports whether there is something to store whatever the reconciler does.
func (s *session) dirty() bool {
	return s.stored == nil || isLost(s.stored) || s.stored.Intent != s.draft.Intent || s.stored.Deleted != s.draft.Deleted
}

func (s *session) changed() bool {
	if s.dirty() {
		return true
	}
	s.draft.seal(s.stored, time.Now())
	return !proto.Equal(s.stored.Object, s.draft.Object)
}

func (s *session) commitIfChanged(ctx context.Context) error {
	if !s.changed() {
		return nil
	}
	if s.draft.Deleted {
		return s.handOn(ctx)
	}
	return s.commit(ctx, s.hold.Epoch)
}

// handOn stores a record that no reconciler works on in this shard, so it bears no epoch.
func (s *session) handOn(ctx context.Context) error {
	if !s.changed() {
		return nil
	}
	err := s.commit(ctx, 0)
	s.handedOn = err == nil
	return err
}

// commit is the only write of a record.
func (s *session) commit(ctx context.Context, epoch uint64) error {
	rt, records := s.controller.rt, s.controller.records
	s.draft.seal(s.stored, time.Now())
	rec := s.draft.Record
	rec.Object, rec.Epoch, rec.Writer = proto.CloneOf(rec.Object), epoch, rt.Replica
	msg, err := rec.Msg()
	if err != nil {
		return err
	}
	msg.Header.Set(bus.InstallationHeader, rt.Installation)
	// The fence's header is still to come.
	if limit := rt.Conn.NC.MaxPayload(); limit > 0 && int64(msg.Size())+128 > limit {
		return errTooLarge
	}
	pass := records.feed.Pass()
	rec.Revision, err = s.write(ctx, msg, revision(s.stored))
	if errors.Is(err, bus.ErrConflict) {
		return errors.Join(err, records.feed.Refresh(ctx, msg.Subject))
	} else if err != nil {
		return fmt.Errorf("storing the status: %w", err)
	}
	s.stored = &rec
	records.feed.Wrote(pass, msg.Subject, rec.Revision, func() { records.set(rec.Key, &rec) })
	return nil
}

// revertStatus takes the status back to what is stored.
func (s *session) revertStatus() {
	api.ClearStatus(s.draft.Object)
	if s.stored.InForce() {
		api.MoveStatus(s.draft.Object, proto.CloneOf(s.stored.Object))
	}
}
