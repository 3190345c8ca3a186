package bulk_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
)

func TestAPieceComesBackWholeAndOnlyToItsOwner(t *testing.T) {
	ctx, conn := bustest.Context(t), bustest.Start(t, 1).Connect()
	own := bulk.Shelf{Conn: conn, Key: api.Key{Kind: "schema", Cluster: "c", Namespace: "a", Name: "s.1"}}
	other := own
	other.Key.Namespace = "b"
	data := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	digest, err := own.Put(ctx, data)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := own.Get(ctx, digest); err != nil || !bytes.Equal(got, data) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if _, err := other.Get(ctx, digest); !errors.Is(err, bulk.ErrMissing) {
		t.Errorf("another namespace got %v", err)
	}
	if err := conn.Remove(ctx, bus.Bulk, 3); err != nil {
		t.Fatal(err)
	}
	if _, err := own.Get(ctx, digest); !errors.Is(err, bulk.ErrMissing) {
		t.Errorf("without one chunk: %v", err)
	}
}
