// Package ledger stores what Keelson has put on a device, and what it found there. The device
// cannot be fenced, so each write to it is noted here first, against the revision last read.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
)

// Piece is data that is kept in the book if it is small, and otherwise beside it.
type Piece struct {
	Inline string `json:"inline,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Intent is a Config as it was applied.
type Intent struct {
	Priority  int64     `json:"priority"`
	Created   time.Time `json:"created"`
	Revertive bool      `json:"revertive"`
	Config    Piece     `json:"config"`
	// Abandoned says that the Config has gone, and is to be orphaned when the device is next reached.
	Abandoned bool `json:"abandoned,omitempty"`
}

// Pending is a write that the device may or may not have taken.
type Pending struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Intent is nil for a removal.
	Intent *Intent `json:"intent,omitempty"`
	Orphan bool    `json:"orphan,omitempty"`
	// Found is what Book.Found becomes, and Leaves how many leaves the write changes.
	Found  Piece `json:"found"`
	Leaves int   `json:"leaves"`
}

// Book is the account of one device. Its methods return changed copies.
type Book struct {
	Intents map[string]Intent `json:"intents,omitempty"`
	// Found is what Keelson has overwritten, and will put back.
	Found Piece `json:"found"`
	// Fed has the paths of the leaves whose values came from Secrets.
	Fed     []string `json:"fed,omitempty"`
	Pending *Pending `json:"pending,omitempty"`
}

// Settled returns the book once its pending write is known to have landed, or not to.
func (b Book) Settled(landed bool) Book {
	p := b.Pending
	if b.Pending = nil; !landed {
		return b
	}
	intents := map[string]Intent{}
	maps.Copy(intents, b.Intents)
	if delete(intents, p.Name); p.Intent != nil {
		intents[p.Name] = *p.Intent
	}
	b.Intents, b.Found = intents, p.Found
	return b
}

// Mentions reports whether the device may hold anything of a Config.
func (b Book) Mentions(name string) bool {
	_, applied := b.Intents[name]
	return applied || b.Pending != nil && b.Pending.Name == name
}

func (b Book) digests() []string {
	all := []string{b.Found.Digest}
	for _, in := range b.Intents {
		all = append(all, in.Config.Digest)
	}
	if b.Pending != nil {
		all = append(all, b.Settled(true).digests()...)
	}
	return slices.DeleteFunc(all, func(digest string) bool { return digest == "" })
}

// Ledger is a device's book as it was last read or written.
type Ledger struct {
	Book
	Shelf    bulk.Shelf
	revision uint64
}

// Refresh reads the book, and reports whether somebody else has written it.
func (l *Ledger) Refresh(ctx context.Context) (changed bool, err error) {
	e, err := l.Shelf.Conn.Last(ctx, bus.Bulk, l.Shelf.Subject())
	if err != nil || e.Seq == l.revision {
		return false, err
	}
	var book Book
	if !e.Gone() {
		if err = bus.CheckFormat("it", e.Header.Get(bus.FormatHeader)); err == nil {
			err = json.Unmarshal(e.Data, &book)
		}
	}
	if err != nil {
		return false, fmt.Errorf("reading the ledger of %s: %w", l.Shelf.Key, err)
	}
	l.Book, l.revision = book, e.Seq
	return true, nil
}

// Save stores a book in place of the one last read, and drops the pieces that only that one had.
func (l *Ledger) Save(ctx context.Context, book Book) error {
	data, err := json.Marshal(book)
	if err != nil {
		return err
	}
	msg := bus.NewMsg(l.Shelf.Subject(), data)
	msg.Header.Set(bus.FormatHeader, strconv.Itoa(bus.Format))
	revision, err := l.Shelf.Conn.Swap(ctx, msg, l.revision)
	if err != nil {
		return fmt.Errorf("storing the ledger of %s: %w", l.Shelf.Key, err)
	}
	kept := book.digests()
	for _, digest := range l.digests() {
		if !slices.Contains(kept, digest) {
			// A piece that stays takes up room until its Target is deleted, and does no other harm.
			_ = l.Shelf.Drop(ctx, digest)
		}
	}
	l.Book, l.revision = book, revision
	return nil
}

// PieceOf returns the piece that stands for some text.
func PieceOf(text []byte) Piece {
	const maxInline = 512
	if len(text) <= maxInline {
		return Piece{Inline: string(text)}
	}
	return Piece{Digest: bulk.Digest(text)}
}

// Put stores some text, so that a book can have its piece.
func (l *Ledger) Put(ctx context.Context, text []byte) (p Piece, err error) {
	if p = PieceOf(text); p.Digest != "" && !slices.Contains(l.digests(), p.Digest) {
		_, err = l.Shelf.Put(ctx, text)
	}
	return p, err
}

// Get returns the text of a piece.
func (l *Ledger) Get(ctx context.Context, p Piece) ([]byte, error) {
	if p.Digest == "" {
		return []byte(p.Inline), nil
	}
	return l.Shelf.Get(ctx, p.Digest)
}
