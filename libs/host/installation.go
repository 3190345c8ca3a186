package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

// join returns the installation, which the first service to run founds, and loads the keyring.
func (h *Host) join(ctx context.Context, conn *bus.Conn) (bus.Installation, error) {
	if h.keyless {
		return conn.Installation(ctx)
	}
	return conn.UpdateInstallation(ctx, func(inst *bus.Installation) (err error) {
		if inst.ID == "" {
			// Any record has the ID, in case it is only the bucket that was lost.
			last, err := conn.Last(ctx, bus.State, string(bus.StateSpace)+".>")
			if err != nil {
				return err
			}
			if inst.ID = last.Header.Get(bus.InstallationHeader); inst.ID == "" {
				inst.ID = strings.ToLower(rand.Text()[:16])
			}
		}
		h.keys, err = secret.LoadKeyring(h.cfg.SealKeys)
		if errors.Is(err, fs.ErrNotExist) && inst.SealKey == "" {
			h.cfg.Log.Info("making a key for secrets; every service needs this file, and a backup of it", zap.String("path", h.cfg.SealKeys))
			h.keys, err = secret.CreateKeyring(h.cfg.SealKeys)
		}
		if (err == nil || errors.Is(err, fs.ErrNotExist)) && inst.SealKey != "" && !h.keys.Has(inst.SealKey) {
			return fmt.Errorf("this installation seals secrets to the key %s, which is not in %s; set KEELSON_SEAL_KEYS to the file that the other services have",
				inst.SealKey, h.cfg.SealKeys)
		} else if err != nil {
			return err
		}
		inst.SealKey = h.keys.Current()
		return nil
	})
}

// awaitChange returns a different installation, or the same when the context ends. One that is lost
// is no change: it is written again.
func (h *Host) awaitChange(ctx context.Context, conn *bus.Conn, inst bus.Installation) (bus.Installation, error) {
	var mending sync.WaitGroup
	defer mending.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next := inst
	err := conn.NewFeed(bus.FeedConfig{
		Source: bus.Source{Stream: bus.Meta, Filter: bus.InstallationSubject},
		Handle: func(e bus.Entry) {
			now, err := bus.ParseInstallation(e)
			if err == nil && now.ID != "" && now != inst {
				next = now
				cancel()
			} else if e.Gone() && !h.keyless {
				mending.Go(func() { h.rewrite(ctx, conn, inst) })
			}
		},
	}).Run(ctx)
	return next, err
}

func (h *Host) rewrite(ctx context.Context, conn *bus.Conn, inst bus.Installation) {
	for {
		_, err := conn.UpdateInstallation(ctx, func(now *bus.Installation) error {
			if now.ID == "" {
				*now = inst
			}
			return nil
		})
		if err == nil || !bus.Sleep(ctx, time.Second) {
			return
		}
		h.cfg.Log.Warn("cannot write the installation's record again", zap.Error(err))
	}
}
