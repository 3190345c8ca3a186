package reconcile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"keelson.dev/keelson/libs/bus"
)

const (
	// lockLife is how long a lock outlives a holder that died. Its context ends earlier.
	lockLife     = 10 * time.Second
	lockPatience = 2 * time.Second
)

// Lock keeps other objects, on any replica, from something that is not their shard key, for the few
// calls that look at it and change it. The work must use the context that Lock returns, and end
// with unlock. If the lock stays taken, the error is one to return.
func (s *session) Lock(ctx context.Context, name string) (locked context.Context, unlock func(), err error) {
	if s.hold == nil {
		return nil, nil, errPlanOnly
	}
	conn, subject := s.controller.rt.Conn, fmt.Sprintf("%slock.%x", bus.LivePrefix, sha256.Sum256([]byte(name)))
	for start := time.Now(); ; {
		asked := time.Now()
		last, err := conn.Last(ctx, bus.Live, subject)
		if err == nil && len(last.Data) == 0 {
			var seq uint64
			if seq, err = s.write(ctx, bus.Expire(bus.NewMsg(subject, []byte(s.Key().Path())), lockLife), last.Seq); err == nil {
				locked, cancel := context.WithDeadline(ctx, asked.Add(lockLife-time.Second))
				return locked, func() {
					cancel()
					// If this fails, the lock runs out by itself.
					_, _ = conn.Swap(context.WithoutCancel(ctx), bus.Expire(bus.NewMsg(subject, nil), time.Second), seq)
				}, nil
			}
		}
		if err != nil && !errors.Is(err, bus.ErrConflict) {
			return nil, nil, fmt.Errorf("locking %s: %w", name, err)
		}
		if time.Since(start) > lockPatience || !bus.Sleep(ctx, jitter(10*time.Millisecond)) {
			return nil, nil, Failed("Locked", fmt.Errorf("another object is working on %s", name))
		}
	}
}
