package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

// Get returns an object with its status, or ErrNotFound. One that no service has taken up yet
// comes without a status, and a Secret without its values.
func (c *Client) Get(ctx context.Context, key api.Key) (*bus.Record, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	var rec *bus.Record
	var err error
	switch api.KindByToken(key.Kind).Class {
	case api.Intents:
		if rec, err = c.Record(ctx, key); err == nil && (rec == nil || rec.Deleted) {
			rec, err = c.unanswered(ctx, key, rec)
		}
	default:
		var found []*bus.Record
		if found, err = c.List(ctx, key); len(found) > 0 {
			rec = found[0]
		}
	}
	if err == nil && rec == nil {
		err = fmt.Errorf("%s: %w", key, ErrNotFound)
	}
	return rec, err
}

// Record returns an object's record as it is stored, even if it is Deleted, or nil.
func (c *Client) Record(ctx context.Context, key api.Key) (*bus.Record, error) {
	e, err := c.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(key))
	if err != nil || e.Gone() {
		return nil, err
	}
	return bus.ParseRecord(e)
}

// unanswered returns the object of an intent that is newer than its last record, or nil.
func (c *Client) unanswered(ctx context.Context, key api.Key, last *bus.Record) (*bus.Record, error) {
	e, err := c.Conn.Last(ctx, bus.Intents, bus.AnyIntentSpace.Subject(key))
	if err != nil {
		return nil, err
	}
	return fromIntent(e, last), nil
}

func fromIntent(e bus.Entry, last *bus.Record) *bus.Record {
	in, err := bus.ParseIntent(e)
	if err != nil || e.Gone() || in.Op != bus.Apply || (last != nil && last.Intent.Covers(in.Position)) {
		return nil
	}
	obj, _ := in.Object() // The service will say what is wrong with it.
	meta := obj.GetMetadata()
	meta.Name, meta.Namespace, meta.Generation, meta.CreationTimestamp = in.Key.Name, in.Key.Namespace, 0, timestamppb.New(in.Time)
	return &bus.Record{Key: in.Key, Object: obj, Origin: in.Origin}
}

// List returns, in the order of their keys, the objects that agree with the parts of a key that are
// not empty. Without a kind it lists all but facts and Secrets.
func (c *Client) List(ctx context.Context, filter api.Key) ([]*bus.Record, error) {
	list := c.listIntents
	if kind := api.KindByToken(filter.Kind); kind != nil && kind.Class == api.Facts {
		list = c.listFacts
	} else if kind != nil && kind.Class == api.Secrets {
		list = c.listSecrets
	}
	found := map[api.Key]*bus.Record{}
	if err := list(ctx, filter, found); err != nil {
		return nil, err
	}
	maps.DeleteFunc(found, func(_ api.Key, rec *bus.Record) bool { return rec.Deleted })
	return slices.SortedFunc(maps.Values(found), func(a, b *bus.Record) int { return a.Key.Compare(b.Key) }), nil
}

func (c *Client) listIntents(ctx context.Context, filter api.Key, found map[api.Key]*bus.Record) error {
	err := c.Conn.Scan(ctx, bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(filter)}, func(e bus.Entry) error {
		// A newer service may have kinds that this binary does not know.
		if _, _, err := bus.ParseSubject(e.Subject); err != nil {
			return nil //nolint:nilerr // See above.
		}
		rec, err := bus.ParseRecord(e)
		if err == nil {
			found[rec.Key] = rec
		}
		return err
	})
	if err != nil {
		return err
	}
	subjects, err := c.Conn.Subjects(ctx, bus.Intents, bus.AnyIntentSpace.Filter(filter))
	doubtful := map[string]*bus.Record{}
	for subject := range subjects {
		if _, key, err := bus.ParseSubject(subject); err == nil && (found[key] == nil || found[key].Deleted) {
			doubtful[subject] = found[key]
		}
	}
	if err != nil || len(doubtful) == 0 {
		return err
	}
	return c.Conn.Scan(ctx, bus.Source{Stream: bus.Intents, Filter: bus.AnyIntentSpace.Filter(filter)}, func(e bus.Entry) error {
		if last, ok := doubtful[e.Subject]; ok {
			if rec := fromIntent(e, last); rec != nil {
				found[rec.Key] = rec
			}
		}
		return nil
	})
}

func (c *Client) listFacts(ctx context.Context, filter api.Key, found map[api.Key]*bus.Record) error {
	return c.Conn.Scan(ctx, bus.Source{Stream: bus.Facts, Filter: bus.FactSpace.Filter(filter)}, func(e bus.Entry) error {
		if rec := fromFact(e); rec != nil {
			found[rec.Key] = rec
		}
		return nil
	})
}

// fromFact returns nil for a fact that the services ignore too.
func fromFact(e bus.Entry) *bus.Record {
	fact, err := bus.ParseFact(e)
	if err != nil {
		return nil
	}
	rec := &bus.Record{Key: fact.Key, Object: fact.Object, Origin: fact.Origin, Revision: e.Seq, Deleted: fact.Object == nil}
	if rec.Deleted {
		rec.Object = named(fact.Key)
	}
	return rec
}

func named(key api.Key) api.Object {
	obj := api.KindByToken(key.Kind).New()
	obj.GetMetadata().Name, obj.GetMetadata().Namespace = key.Name, key.Namespace
	return obj
}

func (c *Client) listSecrets(ctx context.Context, filter api.Key, found map[api.Key]*bus.Record) error {
	src := bus.Source{Stream: bus.Secrets, Filter: bus.SecretPrefix + cmp.Or(filter.Cluster, "*") + "." + cmp.Or(filter.Namespace, "*") + ".>"}
	return c.Conn.Scan(ctx, src, func(e bus.Entry) error {
		m, err := secret.Parse(e)
		switch rec := found[m.Key]; {
		case err != nil || m.Seq == 0 || !bus.Matches(filter, m.Key):
		case !m.Tombstone:
			obj := named(m.Key).(*v1alpha1.Secret)
			obj.Metadata.Annotations = map[string]string{api.Group + "/sealed-to": m.Sealed.Key}
			found[m.Key] = &bus.Record{Key: m.Key, Object: obj, Revision: e.Seq}
		case rec != nil:
			rec.Object.GetMetadata().DeletionTimestamp = timestamppb.New(e.Time)
		}
		return nil //nolint:nilerr // A subject that names no Secret is not one to list.
	})
}

// History returns the intents that are kept of an object, oldest first.
func (c *Client) History(ctx context.Context, key api.Key) (intents []bus.Intent, err error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	err = c.Conn.Scan(ctx, bus.Source{Stream: bus.Intents, Filter: bus.AnyIntentSpace.Subject(key), History: true}, func(e bus.Entry) error {
		in, err := bus.ParseIntent(e)
		intents = append(intents, in)
		return err
	})
	return intents, err
}

// Plan returns what applying one of Keelson's own kinds would change in the world.
func (c *Client) Plan(ctx context.Context, obj api.Object, opts ...Option) ([]api.Change, error) {
	in, err := c.Intent(obj, opts...)
	if err != nil {
		return nil, err
	}
	return c.Conn.Plan(ctx, in)
}

// PlanDelete returns what deleting an object would change in the world.
func (c *Client) PlanDelete(ctx context.Context, key api.Key, opts ...Option) ([]api.Change, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	return c.Conn.Plan(ctx, newIntent(key, bus.Delete, opts))
}
