package site

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/ledger"
)

// Load brings the Configs in force up to date with the ledger, which another replica may have
// written. What no longer fits the schema is left out, and its Config reports that.
func (s *Site) Load(ctx context.Context, r reconcile.Reader) error {
	changed, err := s.ledger.Refresh(ctx)
	if err != nil || s.loaded && !changed {
		return err
	}
	if s.loaded {
		s.loaded = false
		if err := s.read(ctx, decide.Whole); err != nil {
			return err
		}
	}
	s.veil = decide.Veil{Sensitive: s.access.Model.Sensitive}
	s.hide(s.ledger.Fed)
	var intents []merge.Intent
	s.stamps = map[string]string{}
	for name, in := range s.ledger.Intents {
		loaded, stamp, err := s.loadIntent(ctx, r, name, in)
		if err != nil {
			return err
		}
		intents, s.stamps[name] = append(intents, loaded), stamp
	}
	s.configs = merge.New(intents...)
	s.found, err = s.loadFound(ctx, s.ledger.Found)
	s.loaded = err == nil
	return err
}

func (s *Site) hide(paths []string) {
	fed := map[string]bool{}
	maps.Copy(fed, s.veil.Fed)
	for _, path := range paths {
		fed[path] = true
		// A path from an earlier schema may be written otherwise in this one.
		if parsed, err := s.access.Model.Schema.ParsePath(path); err == nil {
			fed[parsed.String()] = true
		}
	}
	s.veil.Fed = fed
}

// loadIntent gives no stamp to an intent that is not whole, so that its Config applies it afresh.
func (s *Site) loadIntent(ctx context.Context, r reconcile.Reader, name string, in ledger.Intent) (loaded merge.Intent, stamp string, err error) {
	loaded, c := merge.Intent{Name: name, Priority: in.Priority, Created: in.Created}, &config{name: name, intent: in}
	text, err := s.ledger.Get(ctx, in.Config)
	if errors.Is(err, bulk.ErrMissing) {
		return loaded, "", nil
	} else if err == nil {
		c.blobs, err = parseStored(text)
	}
	if err != nil {
		return loaded, "", err
	}
	unresolved := s.resolve(r, c)
	root, _, invalid := s.decode(c)
	if loaded.Tree = root; unresolved == nil && invalid == nil {
		stamp = c.stamp
	}
	return loaded, stamp, nil
}

// storedFound keeps the secrets among the overwritten values apart, and sealed.
type storedFound struct {
	Plain  json.RawMessage `json:"plain"`
	Sealed *secret.Sealed  `json:"sealed,omitempty"`
}

func (s *Site) storeFound(ctx context.Context, found *tree.Node) (p ledger.Piece, err error) {
	switch found {
	case s.found:
		return s.ledger.Found, nil
	case nil:
		return p, nil
	}
	var stored storedFound
	if stored.Plain, err = codec.EncodeJSON(s.veil.Part(nil, found, false)); err != nil {
		return p, err
	}
	if secrets := s.veil.Part(nil, found, true); secrets != nil {
		text, err := codec.EncodeJSON(secrets)
		if err != nil {
			return p, err
		}
		sealed, err := s.vault.Seal(s.ledger.Shelf.Key, secret.Values{"found": text})
		if err != nil {
			return p, err
		}
		stored.Sealed = &sealed
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return p, err
	}
	return s.ledger.Put(ctx, text)
}

func (s *Site) loadFound(ctx context.Context, p ledger.Piece) (*tree.Node, error) {
	if p == (ledger.Piece{}) {
		return nil, nil
	}
	var stored storedFound
	text, err := s.ledger.Get(ctx, p)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		return nil, err
	}
	parts := [][]byte{stored.Plain}
	if stored.Sealed != nil {
		// With its key retired, an overwritten secret cannot be put back. The device must not be held up by that.
		if values, err := s.vault.Unseal(s.ledger.Shelf.Key, *stored.Sealed); err == nil {
			parts = append(parts, values["found"])
		}
	}
	e := tree.NewEditor(s.access.Model.Schema, nil)
	for _, part := range parts {
		root, _ := codec.DecodeJSON(s.access.Model.Schema, part, codec.Options{Loose: true, SkipForeign: true})
		e.Merge(nil, root)
	}
	return e.Tree(), nil
}

// Recover is Load that also settles a write whose outcome is not known. A write is atomic, so if
// the device shows any of it, it has landed.
func (s *Site) Recover(ctx context.Context, r reconcile.Reader) error {
	err := s.Load(ctx, r)
	p := s.ledger.Pending
	if err != nil || p == nil {
		return err
	}
	s.link.Abort(ctx, p.ID)
	if err := s.read(ctx, decide.Whole); err != nil {
		return err
	}
	m := move{name: p.Name, orphan: p.Orphan, next: s.configs.Without(p.Name)}
	if p.Intent != nil {
		in, _, err := s.loadIntent(ctx, r, p.Name, *p.Intent)
		if err != nil {
			return err
		}
		m.next, m.own = s.configs.With(in), in.Tree
	}
	after, _ := s.foresee(m)
	left := countLeaves(s.running.Load(), after.Device)
	if err := s.ledger.Save(ctx, s.ledger.Settled(left < p.Leaves)); err != nil {
		return err
	}
	s.loaded = false
	s.events.Config(p.Name)
	return s.Load(ctx, r)
}

func countLeaves(from, to *tree.Node) (n int) {
	for range decide.LeafChanges(from, to) {
		n++
	}
	return n
}

// Abandoned reports whether a Config's abandonment has been noted.
func (s *Site) Abandoned(name string) bool { return s.ledger.Intents[name].Abandoned }

// Applied returns the names of the Configs in force.
func (s *Site) Applied() []string { return slices.Sorted(maps.Keys(s.ledger.Intents)) }

// NoteAbandoned marks the Configs in force that have gone. It needs no session.
func (s *Site) NoteAbandoned(ctx context.Context, gone func(name string) (bool, error)) error {
	l := ledger.Ledger{Shelf: s.ledger.Shelf}
	if _, err := l.Refresh(ctx); err != nil {
		return err
	}
	for name, in := range l.Intents {
		abandoned, err := gone(name)
		if err == nil && abandoned && !in.Abandoned {
			in.Abandoned = true
			l.Intents[name] = in
			err = l.Save(ctx, l.Book)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Mentions reports whether the device may hold anything of a Config. It needs no session.
func (s *Site) Mentions(ctx context.Context, name string) (bool, error) {
	l := ledger.Ledger{Shelf: s.ledger.Shelf}
	_, err := l.Refresh(ctx)
	return l.Mentions(name), err
}
