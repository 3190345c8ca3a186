// Package rfc2136 simulates a primary DNS server on the wire: queries, zone transfers, and dynamic
// updates signed with TSIG. Where the RFCs leave a choice it does what BIND does by default.
//
// Tests set it up and inspect it through its Go methods, which are not logged as calls. They take
// names with or without the last dot, and are safe for concurrent use.
package rfc2136

import (
	"crypto/rand"
	"encoding/base64"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// Server is a running server.
type Server struct {
	// Address is its host and port, for TCP and UDP.
	Address string
	// KeyName and Secret are the hmac-sha256 key that may update and transfer; the secret is in base64.
	KeyName, Secret string

	listeners []*dns.Server

	mu      sync.Mutex
	zones   map[string]zone
	calls   []Call
	faults  []*Fault
	before  func(Call)
	latency time.Duration
	minTTL  uint32
}

// Start serves empty zones at an address, such as 127.0.0.1:0.
func Start(address string, zones ...string) (*Server, error) {
	tcp, udp, err := listen(address)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: tcp.Addr().String(), KeyName: "keelson", Secret: base64.StdEncoding.EncodeToString([]byte(rand.Text())), zones: map[string]zone{}}
	for _, name := range zones {
		s.AddZone(name)
	}
	s.listeners = []*dns.Server{{Listener: tcp}, {PacketConn: udp}}
	for _, l := range s.listeners {
		started := make(chan struct{})
		l.Handler, l.NotifyStartedFunc = dns.HandlerFunc(s.serve), func() { close(started) }
		l.TsigSecret = map[string]string{dns.Fqdn(s.KeyName): s.Secret}
		// The library's default refuses updates.
		l.MsgAcceptFunc = func(dns.Header) dns.MsgAcceptAction { return dns.MsgAccept }
		l.ReadTimeout, l.IdleTimeout = time.Minute, func() time.Duration { return time.Minute }
		go func() { _ = l.ActivateAndServe() }()
		<-started
	}
	return s, nil
}

// listen tries again where the port that TCP was given is taken for UDP.
func listen(address string) (tcp net.Listener, udp net.PacketConn, err error) {
	for range 20 {
		if tcp, err = net.Listen("tcp", address); err != nil {
			break
		}
		if udp, err = net.ListenPacket("udp", tcp.Addr().String()); err == nil {
			break
		}
		tcp.Close()
	}
	return tcp, udp, err
}

// Close stops the server.
func (s *Server) Close() {
	for _, l := range s.listeners {
		_ = l.Shutdown()
	}
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) serve(w dns.ResponseWriter, request *dns.Msg) {
	call, signature := newCall(request), request.IsTsig()
	s.mu.Lock()
	before, latency := s.before, s.latency
	s.mu.Unlock()
	if before != nil {
		before(call)
	}
	time.Sleep(latency)

	badKey := signature != nil && w.TsigStatus() != nil
	reply := s.answer(request, call, badKey)
	if reply == nil {
		w.Close()
		return
	}
	for i, message := range split(reply, call.Op) {
		if signature != nil {
			message.SetTsig(signature.Hdr.Name, signature.Algorithm, signature.Fudge, time.Now().Unix())
		} else if w.LocalAddr().Network() == "udp" {
			message.Truncate(dns.MinMsgSize)
		}
		if badKey {
			message.IsTsig().Error = dns.RcodeBadSig
			data, _ := message.Pack()
			_, _ = w.Write(data)
			return
		}
		w.TsigTimersOnly(i > 0)
		_ = w.WriteMsg(message)
	}
	w.TsigTimersOnly(false)
}

// split cuts a transfer into several messages.
func split(reply *dns.Msg, op Op) (messages []*dns.Msg) {
	reply.Compress = true
	if op != Transfer || len(reply.Answer) == 0 {
		return []*dns.Msg{reply}
	}
	for part := range slices.Chunk(reply.Answer, 100) {
		message := *reply
		message.Answer = part
		messages = append(messages, &message)
	}
	return messages
}

// answer returns nil for a reply that is lost.
func (s *Server) answer(request *dns.Msg, call Call, badKey bool) *dns.Msg {
	defer s.lock()()
	defer func() { s.log(call) }()
	reply, fault := new(dns.Msg).SetReply(request), s.takeFault(call)
	switch {
	case badKey:
		reply.Rcode = dns.RcodeNotAuth
	case fault != nil && !fault.Apply:
	case len(request.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case call.Op == Query:
		s.query(reply)
	case request.IsTsig() == nil:
		reply.Rcode = dns.RcodeRefused
	case call.Op == Transfer:
		s.transfer(reply)
	default:
		reply.Rcode = s.update(request, &call)
	}
	if fault != nil {
		reply = new(dns.Msg).SetRcode(request, fault.Rcode)
	}
	if call.Rcode = reply.Rcode; fault != nil && fault.Rcode == 0 {
		call.Rcode = Lost
		return nil
	}
	return reply
}
