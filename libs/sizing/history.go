package sizing

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
)

const (
	hour = 3600
	// Step is the length of a slot of CPU in seconds. A slot of memory is an hour.
	Step    = 300
	perHour = hour / Step
	// weekHours has two to spare, so that a weekly event that comes late is still remembered.
	weekHours = 7*24 + 2
)

// shapes gives each resource's slot in seconds, and how many are kept. Memory has two weeks, to
// tell a weekly peak from a single one.
var shapes = [...]struct{ step, slots int64 }{
	CPU:    {Step, weekHours * perHour},
	Memory: {hour, 2 * weekHours},
}

// Reach is how far back from its newest sample a History keeps a resource.
func (r Resource) Reach() time.Duration {
	return time.Duration(shapes[r].step*shapes[r].slots) * time.Second
}

// code is an amount as a float with 6 bits of exponent and 10 of mantissa, rounded up. Codes order
// as amounts do, and 0 is no sample.
type code uint16

const (
	codeShift = 13
	codeBias  = (127 - 16) << 10
)

func encode(amount float64) code {
	bits := int64(math.Float32bits(float32(amount)) &^ (1 << 31))
	return code(max(1, (bits+1<<codeShift-1)>>codeShift-codeBias))
}

func (c code) amount() float64 {
	if c == 0 {
		return 0
	}
	return float64(math.Float32frombits((uint32(c) + codeBias) << codeShift))
}

type ring struct {
	newest int64
	codes  []code
}

// History is the highest usage of a container in each slot, over all its pods. Time passes for it
// only when a sample comes, so a workload that is away is not forgotten. The zero value is empty.
type History struct{ rings [len(Resources)]ring }

// Add takes a sample at a Unix time, and reports whether the history has changed. It passes over
// one that is not Plausible, or is out of Reach.
func (h *History) Add(r Resource, unix int64, amount float64) bool {
	g, n, slot := &h.rings[r], shapes[r].slots, unix/shapes[r].step
	if !r.Plausible(amount) || unix < 0 || (g.codes != nil && slot <= g.newest-n) {
		return false
	}
	if g.codes == nil {
		g.codes, g.newest = make([]code, n), slot
	}
	for g.newest = max(g.newest, slot-n); g.newest < slot; {
		g.newest++
		g.codes[g.newest%n] = 0
	}
	at, c := &g.codes[slot%n], encode(amount)
	changed := c > *at
	*at = max(*at, c)
	return changed
}

// window returns the slots of a resource with the newest last, in a buffer that may be nil.
func (h *History) window(r Resource, buffer []code) window {
	g := &h.rings[r]
	if g.codes == nil {
		return nil
	}
	split := (g.newest + 1) % shapes[r].slots
	return append(append(buffer[:0], g.codes[split:]...), g.codes[:split]...)
}

// Span returns when the oldest slot with a sample begins and when the newest ends.
func (h *History) Span(r Resource) (from, to time.Time, ok bool) {
	w := h.window(r, nil)
	first := slices.IndexFunc(w, func(c code) bool { return c != 0 })
	if first < 0 {
		return from, to, false
	}
	end, step := h.rings[r].newest+1, shapes[r].step
	return time.Unix((end-int64(len(w)-first))*step, 0), time.Unix(end*step, 0), true
}

// WeekSpan returns how much of the week before the newest sample has passed since its first one.
func (h *History) WeekSpan(r Resource) time.Duration {
	w := h.window(r, nil).last(int(weekHours * hour / shapes[r].step))
	first := max(0, slices.IndexFunc(w, func(c code) bool { return c != 0 }))
	return time.Duration(int64(len(w)-first)*shapes[r].step) * time.Second
}

// Latest returns the amount in the newest slot.
func (h *History) Latest(r Resource) float64 {
	if g := &h.rings[r]; g.codes != nil {
		return g.codes[g.newest%shapes[r].slots].amount()
	}
	return 0
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (h *History) MarshalBinary() (data []byte, err error) {
	for _, g := range h.rings {
		if g.codes == nil {
			data = binary.AppendVarint(data, -1)
			continue
		}
		data = binary.AppendVarint(data, g.newest)
		for _, c := range g.codes {
			data = binary.LittleEndian.AppendUint16(data, uint16(c))
		}
	}
	return data, nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (h *History) UnmarshalBinary(data []byte) error {
	*h = History{}
	for _, r := range Resources {
		newest, n := binary.Varint(data)
		if n <= 0 || (newest >= 0 && int64(len(data)-n) < 2*shapes[r].slots) {
			return errors.New("the history is cut short")
		}
		if data = data[n:]; newest < 0 {
			continue
		}
		h.rings[r] = ring{newest, make([]code, shapes[r].slots)}
		for i := range h.rings[r].codes {
			h.rings[r].codes[i], data = code(binary.LittleEndian.Uint16(data)), data[2:]
		}
	}
	return nil
}

// Peak returns the highest amount of the week before the newest sample.
func (h *History) Peak(r Resource) float64 {
	return h.window(r, nil).last(int(weekHours * hour / shapes[r].step)).peak()
}
