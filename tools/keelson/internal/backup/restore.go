package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/shard"
)

// Restore loads a backup. It changes nothing unless the file is whole, the key for its secrets is
// at hand, and the installation holds no objects. Services and producers wait meanwhile. If it is
// interrupted they go on waiting, and it can be run again.
func Restore(ctx context.Context, c *client.Client, opts Options) (Summary, error) {
	sealedTo := map[string]bool{}
	h, summary, err := read(opts.Path, func(l line) error {
		if m, err := secret.Parse(l.entry()); l.Stream == bus.Secrets && err == nil && m.Sealed.Key != "" {
			sealedTo[m.Sealed.Key] = true
		}
		return nil
	})
	if err != nil {
		return summary, err
	}
	keys, err := keysAtHand(opts, h.Keys)
	if err != nil {
		return summary, err
	}
	var before bus.Installation
	var strange []string
	inst, err := c.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error {
		if before = *inst; inst.SealKey == "" && keys != nil {
			inst.SealKey = keys.Current()
		}
		var err error
		if strange, err = checkKeys(h, sealedTo, inst.SealKey, keys); err != nil || inst.Restoring {
			return err
		}
		inst.ID, inst.Restoring = cmp.Or(inst.ID, h.Installation.ID), true
		return checkEmpty(ctx, c)
	})
	if err != nil {
		return summary, err
	}
	if err := errors.Join(c.Conn.ShutIntents(ctx, true), awaitStop(ctx, c.Conn)); err != nil {
		return summary, unfinished(err)
	}
	// An object may have come while the services were stopping.
	if !before.Restoring {
		if occupied := checkEmpty(ctx, c); occupied != nil {
			return summary, errors.Join(occupied, reopen(ctx, c.Conn, inst.ID))
		}
	}
	if before.SealKey == "" && keys != nil {
		if _, err := keys.SaveIfAbsent(opts.SealKeys); err != nil {
			return summary, unfinished(err)
		}
		summary.Note = "Start the services with the keyring " + opts.SealKeys + "."
	}
	if len(strange) > 0 {
		summary.Note = strings.TrimSpace(fmt.Sprintf("%s Secrets that are sealed to a key which is not the installation's, such as %s, "+
			"were restored as they are; add that key to the keyring, or apply them again.", summary.Note, strange[0]))
	}
	l := &loader{conn: c.Conn, keys: keys, sealKey: inst.SealKey, intents: map[api.Key][]move{}}
	if err := l.load(ctx, opts.Path); err != nil {
		return summary, unfinished(err)
	}
	return summary, reopen(ctx, c.Conn, cmp.Or(h.Installation.ID, inst.ID))
}

// reopen lets producers and services go on, under an installation's ID.
func reopen(ctx context.Context, conn *bus.Conn, id string) error {
	err := conn.ShutIntents(ctx, false)
	if err == nil {
		_, err = conn.UpdateInstallation(ctx, func(inst *bus.Installation) error {
			inst.ID, inst.Restoring = id, false
			return nil
		})
	}
	return unfinished(err)
}

func unfinished(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nthe restore has not finished, and the services wait until it has; run it again", err)
}

// checkKeys returns the keys that are missing beside the backed-up installation's own. Any producer
// can seal to such a key, and must not be able to keep everybody else's objects from being restored.
func checkKeys(h head, sealedTo map[string]bool, current string, keys *secret.Keyring) (strange []string, err error) {
	atHand := func(id string) bool { return id != "" && (id == current || keys.Has(id)) }
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(sealedTo)), atHand)
	if len(missing) == 0 || atHand(h.Installation.SealKey) {
		return missing, nil
	}
	way := "set KEELSON_SEAL_KEYS to the keyring of the installation that was backed up"
	if len(h.Keys) > 0 {
		way = "give the backup's passphrase with --passphrase-file"
	}
	return nil, fmt.Errorf("the backup has secrets sealed to the key %s, which is not at hand; %s", cmp.Or(h.Installation.SealKey, missing[0]), way)
}

func checkEmpty(ctx context.Context, c *client.Client) error {
	records, err := c.List(ctx, api.Key{})
	records = slices.DeleteFunc(records, func(rec *bus.Record) bool { return api.KindOf(rec.Object).GetReadOnly() })
	if err == nil && len(records) > 0 {
		err = fmt.Errorf("the installation holds %d objects, such as %s; a backup is restored only into one that holds none", len(records), records[0].Key)
	}
	return err
}

// awaitStop returns when every replica's lease has run out.
func awaitStop(ctx context.Context, conn *bus.Conn) error {
	for {
		var wait time.Duration
		err := conn.Scan(ctx, bus.Source{Stream: bus.Live, Filter: shard.Prefix + "*.beat.*"}, func(e bus.Entry) error {
			wait = max(wait, shard.Timeout-e.Age)
			return nil
		})
		if err != nil || wait <= 0 {
			return err
		}
		if !bus.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}
