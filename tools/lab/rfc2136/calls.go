package rfc2136

import (
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Op is what a message asks for.
type Op string

// The operations. A Check is an update that has only prerequisites, and so writes nothing.
const (
	Query    Op = "query"
	Transfer Op = "transfer"
	Check    Op = "check"
	Update   Op = "update"
)

// Lost is the Rcode of a call that got no reply.
const Lost = -1

// Call is one message and how it ended.
type Call struct {
	// Time is when the message arrived.
	Time time.Time
	Op   Op
	// Name is what a query asks about, or else the zone. Names in a Call lack the last dot.
	Name  string
	Rcode int
	// Applied says that an update was carried out, whatever the caller was told.
	Applied bool
	// Changes are the sets that it made different.
	Changes []Change
}

// Change is the sorted values of one name and type, before and after an update.
type Change struct {
	Name, Type    string
	Before, After []string
}

func newCall(request *dns.Msg) Call {
	call := Call{Time: time.Now(), Op: Query}
	for _, q := range request.Question {
		if call.Name = plain(q.Name); q.Qtype == dns.TypeAXFR {
			call.Op = Transfer
		}
	}
	if request.Opcode == dns.OpcodeUpdate {
		if call.Op = Update; len(request.Ns) == 0 {
			call.Op = Check
		}
	}
	return call
}

func plain(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Calls returns the finished calls of some operations, or of all, in the order in which they took effect.
func (s *Server) Calls(ops ...Op) []Call {
	defer s.lock()()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return len(ops) > 0 && !slices.Contains(ops, c.Op) })
}

// ResetCalls empties the log.
func (s *Server) ResetCalls() {
	defer s.lock()()
	s.calls = nil
}

// log forgets the older half of a log that has grown far beyond what any test makes.
func (s *Server) log(call Call) {
	const kept = 500_000
	if s.calls = append(s.calls, call); len(s.calls) == 2*kept {
		s.calls = slices.Delete(s.calls, 0, kept)
	}
}

// SetLatency delays every call before it is carried out.
func (s *Server) SetLatency(d time.Duration) {
	defer s.lock()()
	s.latency = d
}

// Before sets the one hook that runs when a call arrives; nil removes it. Blocking in it holds the
// call in flight: it is carried out afterwards even if its sender has given up.
func (s *Server) Before(hook func(Call)) {
	defer s.lock()()
	s.before = hook
}

// Fault makes calls go wrong.
type Fault struct {
	// Op is the operation that it hits; empty means all.
	Op Op
	// Times is how many calls it hits; 0 means all until ClearFaults.
	Times int
	// Apply carries the call out before the reply is failed or lost.
	Apply bool
	// Rcode is that of the reply; 0 cuts the connection without one.
	Rcode int
}

// Inject adds a fault. Of several that match a call, the earliest hits it.
func (s *Server) Inject(fault Fault) {
	defer s.lock()()
	s.faults = append(s.faults, &fault)
}

// ClearFaults removes every fault.
func (s *Server) ClearFaults() {
	defer s.lock()()
	s.faults = nil
}

func (s *Server) takeFault(call Call) *Fault {
	i := slices.IndexFunc(s.faults, func(f *Fault) bool { return f.Op == "" || f.Op == call.Op })
	if i < 0 {
		return nil
	}
	fault := s.faults[i]
	if fault.Times--; fault.Times == 0 {
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return fault
}
