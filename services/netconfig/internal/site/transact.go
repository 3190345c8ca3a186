package site

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/device"
	"keelson.dev/keelson/services/netconfig/internal/ledger"
)

// A move is one Config's coming, changing or going. With the Configs unchanged, it undoes drift.
type move struct {
	name string
	next merge.Set
	// own is the Config's tree, and config is nil unless that is new.
	own    *tree.Node
	config *config
	fed    []string
	orphan bool
}

// foresee returns what a move makes of the device as last read, and a Conflict if that is not valid.
func (s *Site) foresee(m move) (decide.Place, error) {
	model, running := s.access.Model, s.running.Load()
	rules := decide.Rules{Opaque: model.Sensitive, Changed: s.changedSecrets(), Orphan: m.orphan}
	at := rules.Handover(s.configs.Tree(), m.next.Tree(), decide.Place{Device: running, Found: s.found})
	if at.Device = decide.Overlay(at.Device, decide.Won(m.own, m.next.Tree())); at.Device == running {
		return at, nil
	}
	before := s.check()
	after := before.Next(at.Device)
	if faults := after.FaultsSince(before); len(faults) > 0 {
		// The move may depend on what other Configs have lost to drift, as after a reboot.
		for _, in := range m.next.Intents() {
			if s.ledger.Intents[in.Name].Revertive && s.attempts[in.Name].exhausted() == nil {
				at.Device = decide.Overlay(at.Device, decide.Won(in.Tree, m.next.Tree()))
			}
		}
		after = after.Next(at.Device)
		if m.config == nil {
			at.Device = decide.Keep(model.Schema, running, at.Device, after.FaultsSince(before))
			after = after.Next(at.Device)
		}
		if faults = after.FaultsSince(before); len(faults) > 0 {
			return at, conflict(s.veiled(m), faults, at.Device)
		}
	}
	// The next reading is most likely this tree, whose verdict need not be worked out twice.
	*s.checked = after
	return at, nil
}

func (s *Site) veiled(m move) decide.Veil {
	veil := decide.Veil{Sensitive: s.veil.Sensitive, Fed: maps.Clone(s.veil.Fed)}
	for _, path := range m.fed {
		veil.Fed[path] = true
	}
	return veil
}

// prepare is foresee on a fresh reading: a hand-set value that is not known would be lost.
func (s *Site) prepare(ctx context.Context, m move) (decide.Place, error) {
	running := s.running.Load()
	paths := decide.Paths(tree.Diff(s.configs.Tree(), m.next.Tree()))
	paths = append(paths, decide.Paths(tree.Diff(running, decide.Overlay(running, decide.Won(m.own, m.next.Tree()))))...)
	scopes := decide.Scopes(paths)
	if err := s.read(ctx, scopes); err != nil {
		return decide.Place{}, err
	}
	at, err := s.foresee(m)
	if err != nil && !slices.ContainsFunc(scopes, func(p schema.Path) bool { return len(p) == 0 }) {
		if err := s.read(ctx, decide.Whole); err != nil {
			return at, err
		}
		return s.foresee(m)
	}
	return at, err
}

// transact carries out a move that changes the Configs in force.
func (s *Site) transact(ctx context.Context, m move) error {
	at, err := s.prepare(ctx, m)
	if err != nil {
		return err
	}
	s.veil = s.veiled(m)
	p := &ledger.Pending{Name: m.name, Orphan: m.orphan}
	if m.config != nil {
		p.Intent = &m.config.intent
		_, err = s.ledger.Put(ctx, m.config.text)
	}
	if err == nil {
		p.Found, err = s.storeFound(ctx, at.Found)
	}
	if err == nil {
		err = s.commit(ctx, p, at.Device)
	}
	if err != nil {
		return err
	}
	changed := decide.Paths(slices.Concat(tree.Diff(s.configs.Tree(), m.next.Tree()), tree.Diff(s.treeOf(m.name), m.own)))
	s.configs, s.found = m.next, at.Found
	if delete(s.stamps, m.name); m.config != nil {
		s.stamps[m.name] = m.config.stamp
	}
	s.announce(changed)
	return nil
}

// commit notes a write in the ledger, makes it, and notes how it ended. If that is not known, the note stays for Recover.
func (s *Site) commit(ctx context.Context, p *ledger.Pending, after *tree.Node) error {
	book := s.ledger.Book
	book.Pending, book.Fed = p, slices.Sorted(maps.Keys(s.veil.Fed))
	if p.ID, p.Leaves = rand.Text(), countLeaves(s.running.Load(), after); p.Leaves > 0 {
		if err := s.ledger.Save(ctx, book); err != nil {
			return err
		}
		err := s.write(ctx, p.Name, p.ID, after)
		if _, refused := errors.AsType[*device.Refusal](err); refused {
			// If this is not stored, Recover comes to the same end.
			_ = s.ledger.Save(ctx, book.Settled(false))
		}
		if err != nil {
			return err
		}
	}
	return s.ledger.Save(ctx, book.Settled(true))
}

func (s *Site) intentOf(name string) merge.Intent {
	intents := s.configs.Intents()
	if i := slices.IndexFunc(intents, func(in merge.Intent) bool { return in.Name == name }); i >= 0 {
		return intents[i]
	}
	return merge.Intent{}
}

func (s *Site) treeOf(name string) *tree.Node { return s.intentOf(name).Tree }

// write takes the device to a configuration, and reads back what it has made of that.
func (s *Site) write(ctx context.Context, name, id string, after *tree.Node) error {
	before := s.running.Load()
	changes := decide.Writes(before, after)
	var shown *tree.Node
	err := s.link.Write(ctx, device.Transaction{
		ID: id, Changes: changes, ConfirmWithin: s.access.Spec.ConfirmWithin(),
		Verify: func(ctx context.Context) (err error) {
			// A device that the change has cut off answers only once it has rolled back.
			if within := s.access.Spec.ConfirmWithin(); within > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, within)
				defer cancel()
			}
			shown, err = s.fetch(ctx, decide.Scopes(decide.Paths(changes)))
			return err
		},
	})
	if err == nil {
		// What is read back mostly is the tree that was validated, and shares its nodes from here on.
		shown = decide.Share(after, shown)
		s.learnEchoes(before, after, shown)
		s.running.Store(after)
		s.observe(shown)
		s.announce(decide.Paths(changes))
		return nil
	}
	text := s.veil.Scrub(err.Error(), before, after)
	if refusal, ok := errors.AsType[*device.Refusal](err); ok {
		if refusal.Cause = text; refusal.Busy {
			return reconcile.Failed("DeviceBusy", refusal)
		}
		return reconcile.Stalled("Refused", "the device refused the change: %w", refusal)
	}
	s.attemptsOf(name).miss("the write was cut short: " + text)
	err = fmt.Errorf("the write was cut short, and the device will be read again: %s", text)
	s.hangUp(err)
	return reconcile.Failed("Interrupted", err)
}
