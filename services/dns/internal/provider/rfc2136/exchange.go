package rfc2136

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/provider"
)

const (
	// timeout bounds the wait for a connection, and for each message.
	timeout = 10 * time.Second
	// fudge is how many seconds the clocks may differ (RFC 8945, section 10).
	fudge = 300
)

// session is one TCP connection, on which every message is signed and every answer must be.
type session struct {
	*server
	conn *dns.Conn
	// mac is the signature that the next message from the server builds on.
	mac string
}

// with runs work on a new connection, which is cut when the context ends.
func (s *server) with(ctx context.Context, work func(*session) error) error {
	dialing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := account.Dial(dialing, "tcp", s.address)
	if err != nil {
		return provider.Steady(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = work(&session{server: s, conn: &dns.Conn{Conn: conn}}); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (s *session) exchange(request *dns.Msg) (*dns.Msg, error) {
	request.Compress = true
	data, mac, err := dns.TsigGenerate(request.SetTsig(s.keyName, s.algorithm, fudge, time.Now().Unix()), s.secret, "", false)
	if err != nil {
		return nil, err
	}
	s.mac = mac
	_ = s.conn.SetWriteDeadline(time.Now().Add(timeout))
	if _, err := s.conn.Write(data); err != nil {
		return nil, provider.Steady(err)
	}
	return s.receive(false)
}

// receive reads an answer, or a further message of a transfer.
func (s *session) receive(further bool) (*dns.Msg, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(timeout))
	data, err := s.conn.ReadMsgHeader(nil)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", s.address, provider.Steady(err))
	}
	reply := new(dns.Msg)
	if reply.Unpack(data) != nil {
		return nil, fmt.Errorf("%s did not answer in DNS; check the Provider's endpoint", s.address)
	}
	signature := reply.IsTsig()
	switch {
	case signature != nil && signature.Error == dns.RcodeBadTime:
		return nil, fmt.Errorf("the server's clock and Keelson's are more than %d s apart (BADTIME)", fudge)
	case signature != nil && signature.Error != dns.RcodeSuccess:
		return nil, fmt.Errorf("the server does not accept the TSIG key (%s); check %s, %s and %s in the Provider's Secret",
			dns.RcodeToString[int(signature.Error)], account.TSIGKeyName, account.TSIGSecret, account.TSIGAlgorithm)
	case reply.Rcode == dns.RcodeNotAuth, signature == nil && reply.Rcode != dns.RcodeSuccess:
		// The library cannot verify a NOTAUTH, and a refusal leads to no write.
		return nil, refusal(reply.Rcode)
	case signature == nil || dns.TsigVerify(data, s.secret, s.mac, further) != nil:
		return nil, errors.New("the server's answer is not signed with the TSIG key")
	}
	s.mac = signature.MAC
	return reply, nil
}

// refusal is an answer's error code.
type refusal int

func (r refusal) Error() string {
	text := "the server answered " + dns.RcodeToString[int(r)]
	switch r {
	case dns.RcodeRefused:
		return text + "; check that it has the zone, lets the key query it and update the name's A and AAAA records and the TXT record of its _keelson marker, and takes the name as a host name"
	case dns.RcodeNotAuth, dns.RcodeNotZone:
		return text + "; check that it is the primary of a zone with exactly this name"
	case dns.RcodeYXRrset, dns.RcodeNXRrset:
		return text + ": the records changed after they were read"
	}
	return text
}
