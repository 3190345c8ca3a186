package site

import (
	"cmp"
	"context"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/ledger"
)

// Standing is how a Config stands on the device.
type Standing struct {
	// Current says that the spec is the one in force.
	Current        bool
	Deviations     []*v1alpha1.Deviation
	DeviationCount int32
}

// Apply puts the reader's Config in force, and undoes drift. If the spec cannot be applied, the
// one before it stays in force and is looked after.
func (s *Site) Apply(ctx context.Context, r reconcile.Reader, spec *v1alpha1.ConfigSpec) (st Standing, err error) {
	c, err := s.wanted(r, spec)
	tries := s.attemptsOf(c.name)
	tries.begin(c.stamp)
	if err == nil && s.stamps[c.name] != c.stamp {
		var m move
		if m, err = s.moveTo(c); err == nil {
			err = tries.exhausted()
		}
		if err == nil {
			err = s.transact(ctx, m)
		}
	}
	st.Current = err == nil
	if s.Connected() && s.ledger.Pending == nil && s.ledger.Intents[c.name].Revertive {
		err = cmp.Or(err, s.revert(ctx, c.name, tries))
	}
	running, in := s.running.Load(), s.intentOf(c.name)
	mended := s.mended(in.Tree)
	st.Deviations, st.DeviationCount = s.veil.Deviations(running, mended, s.configs.Overruled(in))
	if err == nil && mended != running {
		err = reconcile.Waiting("Drifted", "the device is not as the Config has it, and revertive is false; see status.deviations")
	}
	return st, err
}

func (s *Site) moveTo(c *config) (move, error) {
	root, fed, err := s.decode(c)
	if err != nil {
		return move{}, err
	}
	root = decide.Share(s.treeOf(c.name), root)
	next := s.configs.With(merge.Intent{Name: c.name, Priority: c.intent.Priority, Created: c.intent.Created, Tree: root})
	return move{name: c.name, next: next, own: root, config: c, fed: fed}, nil
}

// mended returns the device with all that a Config wins.
func (s *Site) mended(own *tree.Node) *tree.Node {
	return decide.Overlay(s.running.Load(), decide.Won(own, s.configs.Tree()))
}

func (s *Site) revert(ctx context.Context, name string, tries *attempts) error {
	m := move{name: name, next: s.configs, own: s.treeOf(name)}
	for s.mended(m.own) != s.running.Load() {
		if err := tries.mayRevert(time.Now()); err != nil {
			return err
		}
		at, err := s.prepare(ctx, m)
		if err != nil || at.Device == s.running.Load() {
			return err
		}
		// The ledger has nothing new, but the note fences a former owner and lets the next one cancel the commit.
		if err := s.commit(ctx, &ledger.Pending{Name: name, Intent: new(s.ledger.Intents[name]), Found: s.ledger.Found}, at.Device); err != nil {
			return err
		}
		tries.reverts = append(tries.reverts, time.Now())
		if s.mended(m.own) != s.running.Load() {
			tries.miss("the device accepts the values but shows others; write them as status.deviations has them")
		}
	}
	if s.stamps[name] == tries.stamp {
		tries.misses = 0
	}
	return nil
}

// Remove takes a Config out of force. Unless it is orphaned, what it put on the device goes too.
func (s *Site) Remove(ctx context.Context, name string, orphan bool) error {
	if !s.ledger.Mentions(name) {
		delete(s.attempts, name)
		return nil
	}
	tries := s.attemptsOf(name)
	tries.begin("removal")
	err := tries.exhausted()
	if err == nil || orphan {
		err = s.transact(ctx, move{name: name, next: s.configs.Without(name), orphan: orphan})
	}
	if err == nil {
		delete(s.attempts, name)
	}
	return err
}

// Revalidate returns a Conflict if what a Config has on the device breaks a rule of the schema.
func (s *Site) Revalidate(name string) error {
	own := s.treeOf(name)
	faults := slices.DeleteFunc(s.check().Faults(), func(f fault.Fault) bool {
		at := s.running.Load().Nearest(f.Path)
		return len(at) == 0 || own.Find(at) == nil
	})
	if len(faults) == 0 {
		return nil
	}
	return conflict(s.veil, faults, s.running.Load())
}

// Plan returns what Apply would change on the device, or Remove if deleting.
func (s *Site) Plan(ctx context.Context, r reconcile.Reader, spec *v1alpha1.ConfigSpec, deleting bool) ([]api.Change, error) {
	name := r.Key().Name
	m := move{name: name, next: s.configs.Without(name), orphan: spec.Orphans()}
	if !deleting {
		c, err := s.wanted(r, spec)
		if err != nil || s.stamps[name] == c.stamp && !c.intent.Revertive {
			return nil, err
		}
		if m, err = s.moveTo(c); err != nil {
			return nil, err
		}
	}
	at, err := s.prepare(ctx, m)
	if err != nil {
		return nil, err
	}
	return s.veiled(m).Plan(s.ledger.Shelf.Key.Name, s.running.Load(), at.Device), nil
}
