package ipam

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/ipam/internal/inventory"
)

// noteLife clears away the note about an account that is no longer in use.
const noteLife = time.Hour

// board is an inventory.Board in the memory bucket.
type board struct {
	conn    *bus.Conn
	subject string
}

func boardsOn(conn *bus.Conn) func(site string) inventory.Board {
	return func(site string) inventory.Board {
		return board{conn, fmt.Sprintf("%slisting.%x", bus.LivePrefix, sha256.Sum256([]byte(site)))}
	}
}

func (b board) Read(ctx context.Context) (note inventory.Note, err error) {
	e, err := b.conn.Last(ctx, bus.Live, b.subject)
	if err == nil && !e.Gone() {
		err = json.Unmarshal(e.Data, &note)
	}
	return note, err
}

func (b board) Post(ctx context.Context, note inventory.Note) error {
	data, err := json.Marshal(note)
	if err == nil {
		_, err = b.conn.Put(ctx, bus.Expire(bus.NewMsg(b.subject, data), noteLife))
	}
	return err
}
