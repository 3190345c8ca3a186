package wire

import (
	"cmp"
	"maps"
	"net/http"
)

// Fault makes calls go wrong.
type Fault struct {
	// Match must not call the fake.
	Match Match
	// Times is how many calls it hits; 0 means all until it is removed.
	Times int
	// Apply carries the call out before the reply is failed or lost.
	Apply bool
	// Status is that of the error sent; 0 cuts the connection without a reply.
	Status int
	// Code and Message go into the provider's error format.
	Code, Message string
	// Header is added to the reply, as for Retry-After.
	Header http.Header

	hits int
}

// Inject adds a fault. Of several that match a call, the earliest hits it.
func (f *Front) Inject(fault Fault) (remove func()) { return enlist(f, &f.faults, &fault) }

// ClearFaults removes every fault.
func (f *Front) ClearFaults() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = nil
}

func (f *Front) takeFault(c Call) *Fault {
	for _, fault := range f.faults {
		if (fault.Times == 0 || fault.hits < fault.Times) && fault.Match.selects(c) {
			fault.hits++
			return fault
		}
	}
	return nil
}

func (fault *Fault) write(w http.ResponseWriter, d Dialect) {
	maps.Copy(w.Header(), fault.Header)
	d.Error(w, fault.Status, fault.Code, cmp.Or(fault.Message, http.StatusText(fault.Status)))
}
