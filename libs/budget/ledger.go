package budget

import (
	"maps"
	"slices"
	"time"
)

// A window is counted in this many slots. A call counts until the whole of its slot has left the
// window, which errs on the safe side.
const slotsPerWindow = 60

// Shares of a limit. The rest of it is left for urgent calls, and the last bit for the account's
// other users and for clocks that differ.
const (
	ordinaryShare = 0.8
	urgentShare   = 0.96
)

// ledger is what all replicas have spent of one budget.
type ledger struct {
	// BlockedUntil is when the provider said that calls may go on.
	BlockedUntil time.Time `json:"blockedUntil,omitzero"`
	// Calls counts, for each window's length, the calls in each slot.
	Calls map[time.Duration]map[int64]int `json:"calls"`
}

// spend counts a call, or returns how long it has to wait.
func (l *ledger) spend(limits []Limit, urgent bool, now time.Time) (wait time.Duration) {
	share := ordinaryShare
	if urgent {
		share = urgentShare
	}
	wait = l.BlockedUntil.Sub(now)
	for _, limit := range limits {
		wait = max(wait, l.waitFor(limit, max(1, int(share*float64(limit.Calls))), now))
	}
	if wait > 0 {
		return wait
	}
	if l.Calls == nil {
		l.Calls = map[time.Duration]map[int64]int{}
	}
	for _, limit := range limits {
		if l.Calls[limit.Per] == nil {
			l.Calls[limit.Per] = map[int64]int{}
		}
		l.Calls[limit.Per][now.UnixNano()/int64(limit.Per/slotsPerWindow)]++
	}
	return 0
}

func (l *ledger) waitFor(limit Limit, allowed int, now time.Time) time.Duration {
	slots := l.Calls[limit.Per]
	leaves := func(slot int64) time.Duration {
		return time.Unix(0, (slot+1)*int64(limit.Per/slotsPerWindow)).Add(limit.Per).Sub(now)
	}
	maps.DeleteFunc(slots, func(slot int64, _ int) bool { return leaves(slot) <= 0 })
	spent := 0
	for _, slot := range slices.Backward(slices.Sorted(maps.Keys(slots))) {
		if spent += slots[slot]; spent >= allowed {
			return leaves(slot)
		}
	}
	return 0
}
