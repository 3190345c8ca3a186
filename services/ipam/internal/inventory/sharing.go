package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// Replicas share the look for drift, but no addresses: one lists the account and posts a digest,
// and another whose inventory has the same digest skips its own listing. So all that a replica acts
// on comes from the provider, and a wrong or lost note can only cost a listing or delay one.

// Board holds the last note about one account.
type Board interface {
	// Read returns the zero Note if there is none.
	Read(ctx context.Context) (Note, error)
	Post(ctx context.Context, n Note) error
}

// Note is what a listing found.
type Note struct {
	// Began is by its author's clock.
	Began  time.Time `json:"began"`
	Digest string    `json:"digest"`
}

// boardTimeout keeps a slow board from holding up the listing.
const boardTimeout = time.Second

// Share has the inventory use a board. It must come before the first Poll.
func (inv *Inventory) Share(board Board) { inv.board = board }

// excuse puts the next listing off if another replica's last one agrees with the inventory, and reports whether it did.
func (inv *Inventory) excuse(ctx context.Context) bool {
	if inv.board == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	note, err := inv.board.Read(ctx)
	if err != nil || note.Digest != inv.digest() {
		return false
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	// The author gets a head start, or all would list at once. A note from the future is not believed.
	age, lead := time.Since(note.Began), inv.interval/18
	if left := inv.period() + lead - age; !note.Began.Equal(inv.posted) && age > -lead && left > 0 {
		inv.excused = time.Now().Add(left)
		return true
	}
	return false
}

func (inv *Inventory) post(ctx context.Context, began time.Time) {
	if inv.board == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	inv.mu.Lock()
	inv.posted = began
	inv.mu.Unlock()
	_ = inv.board.Post(ctx, Note{Began: began, Digest: inv.digest()}) // Without it the others list for themselves.
}

// digest leaves out the markers, which not every listing reads.
func (inv *Inventory) digest() string {
	var lines []string
	for _, a := range inv.Select(func(cloud.Address) bool { return true }) {
		lines = append(lines, fmt.Sprintln(a.IP, a.ID, a.Machine, a.Locked))
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Append(nil, lines))
	return hex.EncodeToString(sum[:16])
}
