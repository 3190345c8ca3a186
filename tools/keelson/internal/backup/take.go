package backup

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
)

// streams are in the order in which they are copied. State goes before Intents, so every record in
// a backup taken under load is followed by the intents that came after it.
// Bulk goes last, so it has what the records name. Live has nothing to keep.
var streams = []bus.Stream{bus.Meta, bus.Status, bus.State, bus.Intents, bus.Secrets, bus.Facts, bus.Usage, bus.History, bus.Bulk}

// Take writes a backup. The file appears only when it is whole, and is private to its owner.
func Take(ctx context.Context, c *client.Client, opts Options) (s Summary, err error) {
	h := head{Format: bus.Format, Time: time.Now().UTC()}
	if h.Installation, err = c.Conn.Installation(ctx); err != nil {
		return s, err
	}
	if h.Installation.Restoring {
		return s, errors.New("a restore has not finished; run it again first")
	}
	// The rename at the end would put a file in the place of a device, a pipe or a link.
	if info, err := os.Lstat(opts.Path); err == nil && !info.Mode().IsRegular() {
		return s, fmt.Errorf("will not overwrite it: %s is not a regular file", opts.Path)
	} else if err == nil && info.Size() > 0 {
		if _, _, err := read(opts.Path, func(line) error { return io.EOF }); err != nil && !errors.Is(err, io.EOF) {
			return s, fmt.Errorf("will not overwrite it: %w", err)
		}
	}
	if opts.Passphrase != "" {
		if h.Keys, err = wrapKeys(opts, h.Installation.SealKey); err != nil {
			return s, err
		}
	}
	f, err := os.CreateTemp(filepath.Dir(opts.Path), ".keelson-backup")
	if err != nil {
		return s, err
	}
	defer os.Remove(f.Name())
	s, err = write(ctx, c.Conn, f, h)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return s, err
	}
	if opts.Passphrase == "" {
		s.Note = "The key for secrets is not in the backup. Keep " + opts.SealKeys + " safe yourself, or give a passphrase with --passphrase-file."
	}
	return s, os.Rename(f.Name(), opts.Path)
}

func write(ctx context.Context, conn *bus.Conn, w io.Writer, h head) (Summary, error) {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	enc := json.NewEncoder(zipped)
	if err := enc.Encode(h); err != nil {
		return Summary{}, err
	}
	objects, facts, secrets := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, stream := range streams {
		err := conn.Scan(ctx, bus.Source{Stream: stream, Filter: ">", History: true}, func(e bus.Entry) error {
			_, key, malformed := bus.ParseSubject(e.Subject)
			switch alive := e.Header.Get(bus.OpHeader) == ""; {
			case e.Subject == bus.InstallationSubject:
				return nil
			case stream == bus.Secrets:
				m, err := secret.Parse(e)
				secrets[e.Subject] = err == nil && m.Sealed.Key != ""
			case malformed != nil:
			case stream == bus.State || stream == bus.Intents:
				objects[key.Path()] = alive
			case stream == bus.Facts:
				facts[e.Subject] = alive
			}
			return enc.Encode(line{Stream: stream, Subject: e.Subject, Seq: e.Seq, Time: e.Time, Header: lasting(e.Header), Data: e.Data})
		})
		if err != nil {
			return Summary{}, fmt.Errorf("reading %s: %w", stream, err)
		}
	}
	s := Summary{Objects: count(objects), Facts: count(facts), Secrets: count(secrets)}
	return s, errors.Join(enc.Encode(line{End: &s}), zipped.Close())
}

func count(set map[string]bool) (n int) {
	for _, in := range set {
		if in {
			n++
		}
	}
	return n
}

// lasting drops the headers that were about one write to one server.
func lasting(h nats.Header) nats.Header {
	for name := range h {
		if strings.HasPrefix(name, "Nats-") && name != jetstream.MsgTTLHeader {
			delete(h, name)
		}
	}
	return h
}
