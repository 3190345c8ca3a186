// Package vault gives reconcilers the Secrets of their own tenant. It keeps them sealed, and opens
// one each time it is asked for.
package vault

import (
	"maps"
	"sync"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
)

// Stored is what the stream has of one Secret. A sequence is 0 for a message that is not there.
type Stored struct {
	Sealed              secret.Sealed
	ValueSeq, DeleteSeq uint64
	// Lost says that the value vanished with its stream, and is in memory only.
	Lost bool
	// tombstoneLast outlives the stream, so that a deletion is not lost with it.
	tombstoneLast bool
}

// Deleted reports whether the Secret is only being kept for those who still refer to it.
func (s Stored) Deleted() bool { return s.DeleteSeq > s.ValueSeq || (s.Lost && s.tombstoneLast) }

// Vault is safe for concurrent use.
type Vault struct {
	// Feed is for those who write to the stream.
	Feed *bus.Feed
	keys *secret.Keyring

	mu      sync.Mutex
	secrets map[api.Key]Stored
}

// Watch declares the mirror of the Secrets.
func Watch(rt *reconcile.Runtime, keys *secret.Keyring) *Vault {
	v := &Vault{keys: keys, secrets: map[api.Key]Stored{}}
	v.Feed = rt.Feed(bus.FeedConfig{
		Source: bus.Source{Stream: bus.Secrets, Filter: bus.SecretPrefix + ">"},
		Handle: func(e bus.Entry) {
			if m, err := secret.Parse(e); err == nil {
				v.note(m, e)
				rt.Changed(m.Key.Path())
			}
		},
	})
	return v
}

func (v *Vault) note(m secret.Message, e bus.Entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.secrets[m.Key]
	if !e.Gone() {
		s.tombstoneLast = m.Tombstone && m.Seq != 0
	}
	switch {
	case m.Tombstone:
		s.DeleteSeq = m.Seq
	// Absence never deletes, unless an erasure may have come and gone unseen.
	case e.Gone() && s.Sealed.Key != "" && e.Blind < secret.ErasureLife/2:
		s.ValueSeq, s.Lost = 0, true
	default:
		s.Sealed, s.ValueSeq, s.Lost = m.Sealed, m.Seq, false
	}
	if v.secrets[m.Key] = s; s.ValueSeq == 0 && s.DeleteSeq == 0 && !s.Lost {
		delete(v.secrets, m.Key)
	}
}

// Open returns a Secret of the reader's tenant, and whether it has been deleted. An error is one
// that the reconciler can return.
func (v *Vault) Open(r reconcile.Reader, name string) (values secret.Values, deleted bool, err error) {
	key := r.Key().Sibling(secret.Kind, name)
	r.DependOn(key.Path())
	v.mu.Lock()
	s := v.secrets[key]
	v.mu.Unlock()
	if s.ValueSeq == 0 && !s.Lost {
		return nil, false, reconcile.Waiting("SecretNotFound", `%s is not there; apply it, and in Kubernetes give it the label keelson.dev/share: "true"`, key)
	}
	if values, err = v.keys.Open(key, s.Sealed); err != nil {
		return nil, false, reconcile.Stalled("SecretUnreadable", "%w", err)
	}
	return values, s.Deleted(), nil
}

// Seal seals values that a service has to store itself, for the object with this key alone.
func (v *Vault) Seal(key api.Key, values secret.Values) (secret.Sealed, error) {
	return secret.Seal(v.keys.Current(), key, values)
}

// Unseal undoes Seal.
func (v *Vault) Unseal(key api.Key, sealed secret.Sealed) (secret.Values, error) {
	return v.keys.Open(key, sealed)
}

// All returns what is stored.
func (v *Vault) All() map[api.Key]Stored {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.secrets)
}
