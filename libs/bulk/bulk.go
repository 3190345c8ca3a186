// Package bulk stores data that is too large for a record. Each piece lies under the key of the
// object that it belongs to, so no tenant can name another's, and is found by its digest.
package bulk

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

const (
	// MaxBytes is the size of the largest piece.
	MaxBytes = 512 << 20
	// chunkBytes fits in a message of a NATS server with default settings.
	chunkBytes   = 768 << 10
	chunksHeader = "Keelson-Chunks"
)

// ErrMissing says that a piece is not stored, or not whole.
var ErrMissing = errors.New("is not stored")

// Shelf holds the pieces of one object.
type Shelf struct {
	Conn *bus.Conn
	Key  api.Key
}

// Digest returns the name that Put gives to data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Subject returns the subject of the object itself, which its service may use for an index of the pieces.
func (s Shelf) Subject() string {
	return bus.Space(strings.TrimSuffix(bus.BulkPrefix, ".")).Subject(s.Key)
}

func (s Shelf) chunk(digest string, i int) string {
	return s.Subject() + "." + digest + "." + strconv.Itoa(i)
}

// Put stores data, and returns its digest once all of it is on disk.
func (s Shelf) Put(ctx context.Context, data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", fmt.Errorf("%s has %d bytes to store; the limit is %d MiB", s.Key, len(data), MaxBytes>>20)
	}
	digest, chunks := Digest(data), slices.Collect(slices.Chunk(s2.Encode(nil, data), chunkBytes))
	for i, chunk := range chunks {
		msg := bus.NewMsg(s.chunk(digest, i), chunk)
		msg.Header.Set(bus.FormatHeader, strconv.Itoa(bus.Format))
		msg.Header.Set(chunksHeader, strconv.Itoa(len(chunks)))
		if _, err := s.Conn.Append(ctx, msg); err != nil {
			return "", fmt.Errorf("storing data of %s: %w", s.Key, err)
		}
	}
	return digest, nil
}

// Get returns the data with a digest.
func (s Shelf) Get(ctx context.Context, digest string) ([]byte, error) {
	missing := fmt.Errorf("the data %.12s of %s %w", digest, s.Key, ErrMissing)
	var packed []byte
	for i, chunks := 0, 1; i < chunks; i++ {
		e, err := s.Conn.Last(ctx, bus.Bulk, s.chunk(digest, i))
		if err != nil {
			return nil, err
		} else if e.Gone() || len(packed) > MaxBytes {
			return nil, missing
		} else if err := bus.CheckFormat("the data of "+s.Key.String(), e.Header.Get(bus.FormatHeader)); err != nil {
			return nil, err
		}
		chunks, _ = strconv.Atoi(e.Header.Get(chunksHeader))
		packed = append(packed, e.Data...)
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > MaxBytes {
		return nil, missing
	}
	data, err := s2.Decode(nil, packed)
	if err != nil || Digest(data) != digest {
		return nil, missing
	}
	return data, nil
}

// Drop removes the piece with a digest.
func (s Shelf) Drop(ctx context.Context, digest string) error {
	return s.purge(ctx, s.Subject()+"."+digest+".*")
}

// Clear removes all pieces, and the index.
func (s Shelf) Clear(ctx context.Context) error {
	return errors.Join(s.purge(ctx, s.Subject()+".>"), s.purge(ctx, s.Subject()))
}

func (s Shelf) purge(ctx context.Context, filter string) error {
	last, err := s.Conn.Last(ctx, bus.Bulk, filter)
	if err != nil || last.Gone() {
		return err
	}
	return s.Conn.Purge(ctx, bus.Bulk, filter, last.Seq)
}
