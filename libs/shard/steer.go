package shard

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
)

// steer writes the table whenever this replica has a change to make in it. It returns when the
// replica is leaving and owns nothing, or when the context ends.
func (m *Member) steer(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		m.mu.Lock()
		if !m.echoed.IsZero() && !m.leased() {
			m.Log.Warn("heartbeats are not getting through; pausing")
			m.lapse()
		}
		next, changed, recheck := m.propose()
		gained, left := m.begin(), m.leaving && !m.ownsAny(m.Replica)
		revision, lapses := m.revision, m.lapses
		m.mu.Unlock()

		if len(gained) > 0 && m.Gained != nil {
			m.Gained(gained)
		}
		if left {
			return
		}
		if changed && m.write(ctx, next, revision, lapses) {
			continue
		}
		timer.Reset(recheck)
		select {
		case <-m.poke:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
	}
}

// propose returns the table with the changes that this replica may make now, and when to look again.
func (m *Member) propose() (next Table, changed bool, recheck time.Duration) {
	if !m.leased() {
		return next, false, time.Hour
	}
	recheck = lease - time.Since(m.echoed)
	target := balance(m.table.Owners, m.takers(), func(owner string) bool { return owner != m.Replica && !m.dead(owner) })
	next = Table{Owners: slices.Clone(m.table.Owners), Epochs: slices.Clone(m.table.Epochs)}
	epoch := max(slices.Max(next.Epochs)+1, m.floor+1, uint64(time.Now().UnixMilli()))
	for i, owner := range m.table.Owners {
		switch mine := owner == m.Replica; {
		case mine && target[i] == owner:
			m.keep(i)
			if m.confirmed {
				continue
			}
		case mine:
			if wait := m.drain(i); wait > 0 {
				recheck = min(recheck, wait)
				continue
			}
		case target[i] == owner || !m.dead(owner):
			continue
		}
		next.Owners[i], next.Epochs[i], changed = target[i], epoch, true
	}
	return next, changed || !m.confirmed, recheck
}

func (m *Member) takers() (takers []string) {
	if !m.leaving {
		takers = append(takers, m.Replica)
	}
	for name, r := range m.rivals {
		if !r.leaving && r.age+time.Since(r.seen) < takerWithin {
			takers = append(takers, name)
		}
	}
	return takers
}

func (m *Member) dead(owner string) bool {
	r, known := m.rivals[owner]
	if !known && owner != "" {
		m.rivals[owner] = rival{seen: time.Now(), age: Timeout}
		return false
	}
	return owner == "" || m.echoed.Sub(r.seen) >= Timeout
}

func (m *Member) ownsAny(replica string) bool { return slices.Contains(m.table.Owners, replica) }

// write reports whether to go on at once.
func (m *Member) write(ctx context.Context, next Table, revision uint64, lapses int) bool {
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	data, err := json.Marshal(next)
	if err != nil {
		return false
	}
	subject, pass := m.subject("table"), m.feed.Pass()
	seq, err := m.conn.Swap(ctx, bus.NewMsg(subject, data), revision)
	if errors.Is(err, bus.ErrConflict) {
		return m.feed.Refresh(ctx, subject) == nil
	} else if err != nil {
		m.Log.Warn("cannot write the shard table", zap.Error(err))
		return false
	}
	m.feed.Wrote(pass, subject, seq, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.revision = seq
		m.adopt(next)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.confirmed = m.lapses == lapses
	return true
}
