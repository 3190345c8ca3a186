package shard

import (
	"context"
	"errors"
	"time"
)

// ErrLost ends the context of work on a shard that is no longer this replica's.
var ErrLost = errors.New("the shard has passed to another replica")

// tenure is the ownership of one shard in one epoch.
type tenure struct {
	epoch  uint64
	ctx    context.Context
	cancel context.CancelCauseFunc
	holds  int
	// draining is when the shard began to be given away, and zero if it is not.
	draining time.Time
	// refused says that work was turned away while it was draining.
	refused bool
}

// Hold is the right to work on a shard. The shard is not given away before it is released or its
// grace is over.
type Hold struct {
	// Context ends when the shard is lost.
	Context context.Context
	// Epoch is higher than that of every earlier owner.
	Epoch  uint64
	member *Member
	tenure *tenure
}

// Hold returns a hold, or nil if the shard is not this replica's to work on. Gained tells when it is.
func (m *Member) Hold(shard int) *Hold {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.tenures[shard]
	if t == nil {
		return nil
	}
	if !t.draining.IsZero() || !m.leased() {
		t.refused = true
		return nil
	}
	t.holds++
	h := &Hold{Context: t.ctx, Epoch: t.epoch, member: m, tenure: t}
	h.Context = context.WithValue(h.Context, holdKey{}, h)
	return h
}

type holdKey struct{}

// Check is Err of the hold that a context comes from, if any. It is for the last moment before a
// call that cannot be fenced: a process that wakes from a pause runs on before its contexts end.
func Check(ctx context.Context) error {
	if h, ok := ctx.Value(holdKey{}).(*Hold); ok {
		return h.Err()
	}
	return nil
}

// Err returns ErrLost unless the shard is still held. It reads the clock, so it is right even in
// a process that has just woken from a pause.
func (h *Hold) Err() error {
	h.member.mu.Lock()
	defer h.member.mu.Unlock()
	if h.Context.Err() != nil || !h.member.leased() {
		return ErrLost
	}
	return nil
}

// Release gives the hold up.
func (h *Hold) Release() {
	h.member.mu.Lock()
	defer h.member.mu.Unlock()
	if h.tenure.holds--; h.tenure.holds == 0 && !h.tenure.draining.IsZero() {
		h.member.nudge()
	}
}

// Outranked reports that something of the shard bears a higher epoch than the hold. Either the
// shard has been taken, or the table was lost and made again by a slow clock. Writing the table
// tells which, and in the second case gives the shard back with an epoch that is high enough.
func (h *Hold) Outranked(epoch uint64) {
	m := h.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.floor = max(m.floor, epoch); h.Context.Err() == nil {
		m.lapse()
	}
}

// Owns reports whether a shard is this replica's.
func (m *Member) Owns(shard int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tenures[shard] != nil
}

// Owned returns how many shards are this replica's.
func (m *Member) Owned() (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.tenures {
		if t != nil {
			n++
		}
	}
	return n
}

// begin starts the tenures that the table gives, and returns the shards whose work must be looked at.
func (m *Member) begin() (gained []int) {
	if !m.confirmed || !m.leased() || m.leaving {
		return nil
	}
	for i, t := range m.tenures {
		switch {
		case t == nil && m.table.Owners[i] == m.Replica:
			t = &tenure{epoch: m.table.Epochs[i]}
			t.ctx, t.cancel = context.WithCancelCause(context.Background())
			m.tenures[i] = t
		case t != nil && t.refused && t.draining.IsZero():
			t.refused = false
		default:
			continue
		}
		gained = append(gained, i)
	}
	return gained
}

// drain stops new work on a shard, and returns how much longer the work under way may take.
func (m *Member) drain(shard int) time.Duration {
	t := m.tenures[shard]
	if t == nil {
		return 0
	}
	if t.draining.IsZero() {
		t.draining = time.Now()
	}
	grace := rebalanceGrace
	if m.leaving {
		grace = leavingGrace
	}
	if left := grace - time.Since(t.draining); t.holds > 0 && left > 0 {
		return left
	}
	t.cancel(ErrLost)
	return 0
}

// keep undoes drain, for a shard that is to stay after all.
func (m *Member) keep(shard int) {
	if t := m.tenures[shard]; t != nil && t.ctx.Err() != nil {
		// Its work was cancelled and may still have a write in flight, so it needs a new epoch.
		m.end(shard)
		m.confirmed = false
	} else if t != nil {
		t.draining = time.Time{}
	}
}

func (m *Member) end(shard int) {
	if t := m.tenures[shard]; t != nil {
		t.cancel(ErrLost)
		m.tenures[shard] = nil
	}
}
