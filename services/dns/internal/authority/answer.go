package authority

import (
	"encoding/binary"

	"github.com/miekg/dns"
)

const (
	// maxUDP is the largest answer that crosses any IPv6 path unfragmented.
	maxUDP  = 1232
	optSize = 11

	sizeA, sizeAAAA = 16, 28

	apexTTL = 3600
	// negativeTTL is how long a resolver may remember that a name or type is missing.
	negativeTTL = 30
)

// Transport decides how large an answer may be.
type Transport int

// The transports.
const (
	UDP Transport = iota
	TCP
)

// Answer writes the response to a request over buf, and returns it. It is empty for a message that
// must not be answered.
func (t *Table) Answer(buf, request []byte, over Transport) []byte {
	if len(request) < headerSize || binary.BigEndian.Uint16(request[2:])&flagResponse != 0 {
		return buf[:0]
	}
	q, rcode := parse(request)
	r := response{msg: append(append(buf[:0], request[:headerSize]...), q.question...), rcode: rcode}
	r.flags = flagResponse | binary.BigEndian.Uint16(request[2:])&(maskOpcode|flagRecursionDesired|flagCheckingDisabled)
	if rcode == dns.RcodeSuccess {
		t.resolve(&r, q)
	}
	return r.finish(q, over)
}

// response is a message whose header is yet to be filled in. Its names point into the question, and
// so have the question's letter case.
type response struct {
	msg                  []byte
	flags                uint16
	rcode                int
	answers, authorities int
}

func (t *Table) resolve(r *response, q query) {
	if !t.loaded() {
		r.rcode = dns.RcodeServerFailure
		return
	}
	var buf [maxName]byte
	name := q.appendName(buf[:0])
	found := t.find(name)
	if found.apex < 0 {
		r.rcode = dns.RcodeRefused
		return
	}
	r.flags |= flagAuthoritative
	zone := apex{at: headerSize + found.apex, size: len(name) - found.apex, nameServers: t.nameServers}
	// ANY is given one set of those at the name (RFC 8482, section 4.1).
	wants := func(typ uint16) bool { return q.typ == typ || q.typ == dns.TypeANY }
	switch set := found.set; {
	case set != nil && len(set.a) > 0 && wants(dns.TypeA):
		r.addRotated(set.a, sizeA)
	case set != nil && len(set.aaaa) > 0 && wants(dns.TypeAAAA):
		r.addRotated(set.aaaa, sizeAAAA)
	case found.apex == 0 && wants(dns.TypeSOA):
		r.msg, r.answers = zone.appendSOA(r.msg, apexTTL), 1
	case found.apex == 0 && wants(dns.TypeNS):
		for r.answers = 0; r.answers < max(1, len(zone.nameServers)); r.answers++ {
			r.msg = zone.appendNS(r.msg, r.answers)
		}
	default:
		r.msg, r.authorities = zone.appendSOA(r.msg, negativeTTL), 1
		if !found.exists {
			r.rcode = dns.RcodeNameError
		}
	}
}

// addRotated lets the query's random ID choose the first record, which is the one most clients use.
func (r *response) addRotated(records []byte, size int) {
	r.answers = len(records) / size
	first := int(binary.BigEndian.Uint16(r.msg)) % r.answers * size
	r.msg = append(append(r.msg, records[first:]...), records[:first]...)
}

func (r *response) finish(q query, over Transport) []byte {
	limit, additionals := dns.MaxMsgSize, 0
	if over == UDP {
		limit = min(max(q.udpSize, dns.MinMsgSize), maxUDP)
	}
	if q.edns {
		additionals = 1
	}
	// Part of a set is never sent, because a client might take it for the whole.
	if len(r.msg)+additionals*optSize > limit {
		r.msg, r.answers, r.authorities = r.msg[:headerSize+len(q.question)], 0, 0
		r.flags |= flagTruncated
	}
	if q.edns {
		var bits byte
		if q.dnssecOK {
			bits = 0x80
		}
		r.msg = append(r.msg, 0, 0, byte(dns.TypeOPT), maxUDP>>8, maxUDP&0xff, byte(r.rcode>>4), 0, bits, 0, 0, 0)
	}
	for i, field := range [...]int{int(r.flags) | r.rcode&0xf, min(1, len(q.question)), r.answers, r.authorities, additionals} {
		binary.BigEndian.PutUint16(r.msg[2+2*i:], uint16(field))
	}
	return r.msg
}

// apex is a zone's name within a message.
type apex struct {
	at, size    int
	nameServers []string
}

func (z apex) appendNS(b []byte, i int) []byte {
	b = appendRecordHead(b, z.at, dns.TypeNS, apexTTL, 0)
	return withDataSize(z.appendServer(b, i), len(b))
}

// The serial and the three timers after it never change: they are for secondaries, and there are none.
func (z apex) appendSOA(b []byte, ttl uint32) []byte {
	b = appendRecordHead(b, z.at, dns.TypeSOA, ttl, 0)
	start := len(b)
	b = z.appendBelow(z.appendServer(b, 0), "hostmaster")
	for _, n := range [...]uint32{1, 3600, 600, 1209600, negativeTTL} {
		b = binary.BigEndian.AppendUint32(b, n)
	}
	return withDataSize(b, start)
}

func (z apex) appendServer(b []byte, i int) []byte {
	if len(z.nameServers) == 0 {
		return z.appendBelow(b, "ns")
	}
	return append(b, z.nameServers[i]...)
}

// appendBelow appends a name directly below the zone, or the zone's own if that would be too long.
func (z apex) appendBelow(b []byte, label string) []byte {
	if 1+len(label)+z.size <= maxName {
		b = append(append(b, byte(len(label))), label...)
	}
	return appendPointer(b, z.at)
}

func withDataSize(b []byte, start int) []byte {
	binary.BigEndian.PutUint16(b[start-2:], uint16(len(b)-start))
	return b
}
