package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/shard"
)

// Restore loads a backup. It changes nothing unless the file is whole, every secret in it can be
// opened, and the installation holds no objects. Running services stop meanwhile. If it is
// interrupted they stay stopped, and it can be run again.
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
	inst, err := c.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error {
		if before = *inst; inst.SealKey == "" && keys != nil {
			inst.SealKey = keys.Current()
		}
		if err := checkKeys(sealedTo, inst.SealKey, keys, len(h.Keys) > 0); err != nil || inst.Restoring {
			return err
		}
		inst.ID, inst.Restoring = cmp.Or(inst.ID, h.Installation.ID), true
		return checkEmpty(ctx, c)
	})
	if err != nil {
		return summary, err
	}
	if err := awaitStop(ctx, c.Conn); err != nil {
		return summary, unfinished(err)
	}
	// An object may have come while the services were stopping.
	if !before.Restoring {
		if occupied := checkEmpty(ctx, c); occupied != nil {
			_, err := c.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error { inst.Restoring = false; return nil })
			return summary, errors.Join(occupied, err)
		}
	}
	if before.SealKey == "" && keys != nil {
		if _, err := keys.SaveIfAbsent(opts.SealKeys); err != nil {
			return summary, unfinished(err)
		}
		summary.Note = "Start the services with the keyring " + opts.SealKeys + "."
	}
	l := &loader{conn: c.Conn, keys: keys, sealKey: inst.SealKey, intents: map[api.Key][]move{}}
	if err := l.load(ctx, opts.Path); err != nil {
		return summary, unfinished(err)
	}
	_, err = c.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error {
		inst.ID, inst.Restoring = cmp.Or(h.Installation.ID, inst.ID), false
		return nil
	})
	return summary, unfinished(err)
}

func unfinished(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nthe restore has not finished, and the services wait until it has; run it again", err)
}

func checkKeys(sealedTo map[string]bool, current string, keys *secret.Keyring, carried bool) error {
	for _, id := range slices.Sorted(maps.Keys(sealedTo)) {
		if id == current || keys.Has(id) {
			continue
		}
		way := "set KEELSON_SEAL_KEYS to the keyring of the installation that was backed up"
		if carried {
			way = "give the backup's passphrase with --passphrase-file"
		}
		return fmt.Errorf("the backup has secrets sealed to the key %s, which is not at hand; %s", id, way)
	}
	return nil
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
