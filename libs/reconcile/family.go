package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// family is Children without its types. It mirrors the children's intents as well as their records,
// because a child whose service is down has no record yet, and must not be forgotten.
type family struct {
	kind    *api.Kind
	records *mirror
	feed    *bus.Feed

	mu      sync.Mutex
	intents map[api.Key]childIntent
	// children has, for each parent, those with an intent or a record.
	children map[api.Key]map[api.Key]struct{}
}

type childIntent struct {
	parent api.Key
	op     bus.Op
	digest [sha256.Size]byte
	seq    uint64
}

func (rt *Runtime) newFamily(parent, child *api.Kind) *family {
	f := &family{kind: child, records: rt.mirror(child), intents: map[api.Key]childIntent{}, children: map[api.Key]map[api.Key]struct{}{}}
	f.feed = rt.Feed(bus.FeedConfig{
		Source: bus.Source{Stream: bus.Intents, Filter: bus.ChildSpace.Filter(api.Key{Kind: child.Token})},
		Handle: func(e bus.Entry) {
			if in, err := bus.ParseIntent(e); err == nil && f.note(in, e.Seq) {
				rt.topics.announce(in.Key.Path(), queue.Normal, in.Key)
			}
		},
	})
	f.records.listeners = append(f.records.listeners, func(key api.Key, old, now *bus.Record) {
		if rec := cmp.Or(now, old); rec != nil && key.IsChild() {
			if parent, ok := rec.Origin.Parent(key); ok {
				f.mu.Lock()
				defer f.mu.Unlock()
				f.list(parent, key)
			}
		}
	})
	rt.families[parent.Token] = append(rt.families[parent.Token], f)
	return f
}

// note takes in a child's last intent, or with the sequence 0 that it has none, and reports whether that is news.
func (f *family) note(in bus.Intent, seq uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.intents[in.Key]
	now := childIntent{parent: old.parent}
	if delete(f.intents, in.Key); seq != 0 {
		now = childIntent{op: in.Op, digest: sha256.Sum256(in.Data), seq: seq}
		now.parent, _ = in.Origin.Parent(in.Key)
		f.intents[in.Key] = now
	}
	f.list(now.parent, in.Key)
	return now != old
}

func (f *family) list(parent, child api.Key) {
	if _, asked := f.intents[child]; asked || f.records.get(child) != nil {
		addTo(f.children, parent, child)
	} else {
		removeFrom(f.children, parent, child)
	}
}

func (f *family) last(key api.Key) childIntent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.intents[key]
}

func (f *family) key(s *session, slot string) api.Key { return s.Key().Child(f.kind.Token, slot) }

func (f *family) intent(s *session, slot string, want api.Object) (bus.Intent, error) {
	in := bus.Intent{Key: f.key(s, slot), Op: bus.Apply, Origin: bus.ChildOf(s.Key()), Urgent: s.urgent}
	want = proto.CloneOf(want)
	api.Stamp(want)
	want.GetMetadata().Name, want.GetMetadata().Namespace = in.Key.Name, in.Key.Namespace
	var err error
	in.Data, err = api.Marshal(want)
	return in, err
}

// publish makes an intent the child's last one, and returns its sequence.
func (f *family) publish(ctx context.Context, s *session, in bus.Intent) (uint64, error) {
	s.DependOn(in.Key.Path())
	last := f.last(in.Key)
	if last.op == in.Op && last.digest == sha256.Sum256(in.Data) {
		return last.seq, nil
	}
	if err := s.Claim(ctx); err != nil {
		return 0, err
	}
	return f.write(ctx, s, in, last.seq)
}

func (f *family) write(ctx context.Context, s *session, in bus.Intent, last uint64) (uint64, error) {
	msg, pass := in.Msg(), f.feed.Pass()
	seq, err := s.write(ctx, msg, last)
	if errors.Is(err, bus.ErrConflict) {
		return 0, errors.Join(err, f.feed.Refresh(ctx, msg.Subject))
	} else if err != nil {
		return 0, fmt.Errorf("publishing %s: %w", in.Key, err)
	}
	f.feed.Wrote(pass, msg.Subject, seq, func() { f.note(in, seq) })
	return seq, nil
}

func (f *family) remove(ctx context.Context, s *session, key api.Key) error {
	s.DependOn(key.Path())
	last, rec := f.last(key), f.records.get(key)
	if last.seq != 0 && rec == nil {
		// Its last record may have been collected, and its intents with it.
		if err := f.feed.Refresh(ctx, bus.ChildSpace.Subject(key)); err != nil {
			return err
		}
		last = f.last(key)
	}
	if last.seq == 0 && (rec == nil || rec.Deleted) {
		return nil
	}
	seq := last.seq
	if last.op != bus.Abandon {
		var err error
		if seq, err = f.publish(ctx, s, bus.Intent{Key: key, Op: bus.Delete, Origin: bus.ChildOf(s.Key())}); err != nil {
			return err
		}
	}
	switch {
	case rec == nil || rec.Intent.Seq < seq || (!rec.Deleted && rec.Object.GetMetadata().GetDeletionTimestamp() == nil):
		return Waiting(api.ReasonDeleting, "waiting for the %s service to remove %s", f.kind.GetService(), key)
	case rec.Deleted:
		return nil
	}
	return relay(key, rec)
}

// all returns a parent's children. It asks the leader too, since the last owner of the shard may
// have published one a moment ago, and after the parent nobody would remove it.
func (f *family) all(ctx context.Context, s *session) ([]api.Key, error) {
	err := f.feed.CatchUp(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Keys(f.children[s.Key()]), api.Key.Compare), err
}

func (f *family) removeAll(ctx context.Context, s *session) error {
	keys, first := f.all(ctx, s)
	for _, key := range keys {
		if err := f.remove(ctx, s, key); IsFailure(err) {
			return err
		} else if first == nil {
			first = err
		}
		if rec := f.records.get(key); rec != nil {
			s.left = append(s.left, holds(rec.Object)...)
		}
	}
	return first
}

// abandonAll does not wait for the children, and returns what they hold. It claims nothing: storing
// the parent would use up the intent to abandon it.
func (f *family) abandonAll(ctx context.Context, s *session) (left []string, err error) {
	keys, err := f.all(ctx, s)
	for _, key := range keys {
		left = append(left, holds(inForce[api.Object](f.records.get(key)))...)
		if last := f.last(key); err == nil && last.op != bus.Abandon {
			_, err = f.write(ctx, s, bus.Intent{Key: key, Op: bus.Abandon, Origin: bus.ChildOf(s.Key())}, last.seq)
		}
	}
	return left, err
}
