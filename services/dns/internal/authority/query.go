package authority

import (
	"encoding/binary"

	"github.com/miekg/dns"
)

// Sizes and header bits from RFC 1035 and RFC 6891.
const (
	headerSize = 12
	maxName    = 255
	maxLabel   = 63

	flagResponse         = 1 << 15
	maskOpcode           = 0xf << 11
	flagAuthoritative    = 1 << 10
	flagTruncated        = 1 << 9
	flagRecursionDesired = 1 << 8
	flagCheckingDisabled = 1 << 4
)

// query is the part of a request that its answer depends on.
type query struct {
	// question is the whole section as it was sent. It is empty if it could not be read.
	question   []byte
	typ, class uint16

	edns, dnssecOK bool
	udpSize        int
}

// parse reads a message that has a whole header, and returns the code to refuse it with, if any.
func parse(msg []byte) (q query, rcode int) {
	count := func(section int) int { return int(binary.BigEndian.Uint16(msg[4+2*section:])) }
	at, version := headerSize, byte(0)
	rcode = dns.RcodeFormatError
	if binary.BigEndian.Uint16(msg[2:])&maskOpcode != 0 {
		rcode = dns.RcodeNotImplemented
	}
	if count(0) != 1 {
		return q, rcode
	}
	// A pointer in the first name could lead nowhere but into the header.
	at, compressed := skipName(msg, at)
	if compressed || at+4 > len(msg) || at-headerSize > maxName {
		return q, rcode
	}
	q.typ, q.class = binary.BigEndian.Uint16(msg[at:]), binary.BigEndian.Uint16(msg[at+2:])
	at += 4
	q.question = msg[headerSize:at]

	for range count(1) + count(2) + count(3) {
		head, _ := skipName(msg, at)
		if head+10 > len(msg) {
			return q, rcode
		}
		if binary.BigEndian.Uint16(msg[head:]) == dns.TypeOPT {
			if q.edns || head != at+1 {
				return q, rcode
			}
			q.edns, q.udpSize = true, int(binary.BigEndian.Uint16(msg[head+2:]))
			version, q.dnssecOK = msg[head+5], msg[head+6]&0x80 != 0
		}
		at = head + 10 + int(binary.BigEndian.Uint16(msg[head+8:]))
	}
	switch {
	case at > len(msg) || rcode == dns.RcodeNotImplemented:
		return q, rcode
	case version > 0:
		return q, dns.RcodeBadVers
	case q.class != dns.ClassINET && q.class != dns.ClassANY, q.typ == dns.TypeAXFR, q.typ == dns.TypeIXFR:
		return q, dns.RcodeRefused
	}
	return q, dns.RcodeSuccess
}

// skipName returns where the name at an offset ends. For a broken one that is at or past the
// message's end, where no record can follow.
func skipName(msg []byte, at int) (end int, compressed bool) {
	for at < len(msg) {
		switch size := int(msg[at]); {
		case size == 0:
			return at + 1, false
		case size >= 0xc0:
			return at + 2, true
		case size > maxLabel:
			return len(msg), false
		default:
			at += 1 + size
		}
	}
	return at, false
}

// appendName appends the question's name in lower case. Its length bytes lie below the letters.
func (q query) appendName(b []byte) []byte {
	for _, c := range q.question[:len(q.question)-4] {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		b = append(b, c)
	}
	return b
}
