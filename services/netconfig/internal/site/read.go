package site

import (
	"context"
	"maps"
	"slices"
	"time"

	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
)

// An echo is how a device shows a secret that was written to it: as it is, as a hash, or not at all.
type echo struct {
	path           schema.Path
	written, shown *tree.Node
}

// subscribedReads is how many intervals lie between whole reads when there is a subscription.
// Those find what samples cannot show, which is what has been deleted.
const subscribedReads = 10

// Sync reads what is due or reported stale, and returns how long until the next whole read.
func (s *Site) Sync(ctx context.Context) (time.Duration, error) {
	every, scopes := s.access.Spec.GetSync().Every(), s.link.takeStale()
	if s.access.Spec.GetSync().Subscribes() {
		every *= subscribedReads
	}
	first := s.readAt.IsZero()
	if first || time.Since(s.readAt) >= every {
		scopes = decide.Whole
	}
	if err := s.read(ctx, scopes); err != nil {
		s.Close()
		return 0, err
	}
	if first {
		s.events.Config("")
		for name := range s.stamps {
			s.events.Config(name)
		}
	}
	return every - time.Since(s.readAt), nil
}

func (s *Site) read(ctx context.Context, scopes []schema.Path) error {
	if len(scopes) == 0 {
		return nil
	}
	fresh, err := s.fetch(ctx, scopes)
	if err == nil {
		s.observe(fresh)
	}
	return err
}

func (s *Site) fetch(ctx context.Context, scopes []schema.Path) (*tree.Node, error) {
	fresh, faults, err := s.link.Read(ctx, s.running.Load(), scopes)
	if err != nil {
		s.hangUp(err)
		return nil, reconcile.Failed("SyncFailed", err)
	}
	if len(scopes[0]) == 0 {
		s.readAt, s.unread = time.Now(), nil
		for _, f := range faults[:min(len(faults), 5)] {
			s.unread = append(s.unread, f.Path.String())
		}
	}
	return fresh, nil
}

// observe takes in a reading, and tells the Configs whose part of the device has changed.
func (s *Site) observe(fresh *tree.Node) {
	e := tree.NewEditor(s.access.Model.Schema, fresh)
	for _, known := range s.echoes {
		if above := known.path[:len(known.path)-1]; tree.Equal(fresh.Find(known.path), known.shown) && (fresh.Find(above) != nil || above.Last().Keys == nil) {
			e.Merge(known.path, known.written)
		}
	}
	before := s.running.Load()
	now := decide.Share(before, e.Tree())
	s.running.Store(now)
	s.announce(decide.Paths(tree.Diff(before, now)))
}

func (s *Site) announce(changed []schema.Path) {
	if len(changed) == 0 {
		return
	}
	for _, in := range s.configs.Intents() {
		if decide.Touches(in.Tree, changed) {
			s.events.Config(in.Name)
		}
	}
	s.events.Config("")
	s.events.Device()
}

// learnEchoes notes how the device shows the secrets that a write has just given it.
func (s *Site) learnEchoes(before, after, shown *tree.Node) {
	maps.DeleteFunc(s.echoes, func(_ string, e echo) bool { return !tree.Equal(after.Find(e.path), before.Find(e.path)) })
	for _, c := range tree.Diff(before, after) {
		for path, leaf := range c.New.Leaves(c.Path) {
			if s.access.Model.Sensitive[leaf.Schema()] && !tree.Equal(before.Find(path), leaf) {
				s.echoes[path.String()] = echo{slices.Clone(path), leaf, shown.Find(path)}
			}
		}
	}
}

// changedSecrets returns the device's secrets that no longer look as they did after Keelson's write.
func (s *Site) changedSecrets() map[*tree.Node]bool {
	changed := map[*tree.Node]bool{}
	for _, e := range s.echoes {
		if now := s.running.Load().Find(e.path); now != nil && !tree.Equal(now, e.written) {
			changed[now] = true
		}
	}
	return changed
}

// check returns the rules that the device breaks as it is.
func (s *Site) check() yang.Checked {
	if s.checked == nil {
		s.checked = new(s.access.Model.Check(s.running.Load()))
	}
	*s.checked = s.checked.Next(s.running.Load())
	return *s.checked
}

// Snapshot is a device at one moment. It may be used without the lock.
type Snapshot struct {
	Running      *tree.Node
	Configs      merge.Set
	Veil         decide.Veil
	Capabilities []string
	// Unread has some of the places where the device holds what its Schema does not allow.
	Unread []string
}

// Snapshot returns the device as it is known. The Site must have a session.
func (s *Site) Snapshot() Snapshot {
	return Snapshot{s.running.Load(), s.configs, s.veil, s.link.Capabilities(), s.unread}
}

// Same reports whether two snapshots would give the same report.
func (a Snapshot) Same(b Snapshot) bool {
	return a.Running == b.Running && len(a.Veil.Fed) == len(b.Veil.Fed) && slices.Equal(a.Configs.Intents(), b.Configs.Intents())
}
