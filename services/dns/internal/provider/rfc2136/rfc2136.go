// Package rfc2136 keeps records on a DNS server by dynamic updates, signed with TSIG, over TCP.
package rfc2136

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// Driver has BIND's default bound on a set, and a batch that fits one message whatever the names.
var Driver = provider.Driver{
	Limits:  provider.Limits{PerType: 100, Batch: 600, CheapReads: true},
	Connect: connect,
}

type server struct{ address, keyName, algorithm, secret string }

func connect(_ context.Context, a account.Account) (provider.Provider, error) {
	value := func(key string) string { return strings.TrimSpace(a.Credentials[key]) }
	s := &server{
		address:   a.Endpoint,
		keyName:   dns.CanonicalName(value(account.TSIGKeyName)),
		algorithm: dns.CanonicalName(cmp.Or(value(account.TSIGAlgorithm), dns.HmacSHA256)),
		secret:    value(account.TSIGSecret),
	}
	if _, _, err := net.SplitHostPort(s.address); err != nil {
		s.address = net.JoinHostPort(strings.Trim(s.address, "[]"), "53")
	}
	if _, ok := dns.IsDomainName(s.keyName); !ok {
		return nil, errors.New(account.TSIGKeyName + " in the Provider's Secret is not a DNS name")
	}
	if _, err := base64.StdEncoding.DecodeString(s.secret); err != nil {
		return nil, errors.New(account.TSIGSecret + " in the Provider's Secret must be base64, as in the server's key file")
	}
	if !slices.Contains([]string{dns.HmacSHA1, dns.HmacSHA224, dns.HmacSHA256, dns.HmacSHA384, dns.HmacSHA512}, s.algorithm) {
		return nil, errors.New(account.TSIGAlgorithm + " in the Provider's Secret must be hmac-sha1, -sha224, -sha256, -sha384 or -sha512")
	}
	return s, nil
}

func (s *server) Open(_ context.Context, name string) (provider.Zone, error) {
	if dnsname.IsZoneID(name) {
		return nil, fmt.Errorf("%w: a DNS server knows zones by name, not by ID", provider.ErrNoZone)
	}
	return &zone{s, name}, nil
}

type zone struct {
	*server
	name string
}

func (z *zone) Name() string { return z.name }

func (z *zone) Read(ctx context.Context, name string) (entry provider.Entry, err error) {
	err = z.with(ctx, func(s *session) error {
		records := provider.Records{}
		marker := provider.MarkerName(z.name, name)
		if err := z.readName(s, records, marker, false, dns.TypeTXT); err != nil {
			return err
		}
		// No wildcard answers for a name that has another below it.
		exists := strings.HasSuffix(marker, "."+name) && len(provider.OfType(records[marker], provider.TXT)) > 0
		err := z.readName(s, records, name, exists, dns.TypeA, dns.TypeAAAA)
		entry = records.Entry(z.name, name)
		return err
	})
	return entry, err
}

// readName adds the records that are at the name itself.
func (z *zone) readName(s *session, into provider.Records, name string, exists bool, types ...uint16) error {
	var answers []dns.RR
	for _, typ := range types {
		query := new(dns.Msg).SetQuestion(name+".", typ)
		query.RecursionDesired = false
		reply, err := s.exchange(query)
		switch {
		case err != nil:
			return err
		case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
			return refusal(reply.Rcode)
		}
		if obstacle := z.elsewhere(reply); obstacle != "" {
			into.Add(provider.Record{Name: name, Type: provider.Special, Value: obstacle})
			return nil
		}
		// A referral or a cached answer says nothing of what the zone holds.
		if !reply.Authoritative {
			return errors.New("the server's answer is not authoritative; check that it is the primary of a zone with exactly this name")
		}
		for _, rr := range reply.Answer {
			if strings.EqualFold(rr.Header().Name, name+".") {
				answers = append(answers, rr)
			}
		}
		if reply.Rcode == dns.RcodeNameError {
			break
		}
	}
	if exists || len(answers) == 0 {
		add(into, answers)
		return nil
	}
	// An answer may have come from a wildcard. A prerequisite is never met by one (RFC 2136,
	// section 1.1.3), and an update that has nothing else changes nothing.
	probe := new(dns.Msg).SetUpdate(z.name + ".")
	probe.NameUsed(answers[:1])
	switch reply, err := s.exchange(probe); {
	case err != nil:
		return err
	case reply.Rcode == dns.RcodeSuccess:
		add(into, answers)
	case reply.Rcode != dns.RcodeNameError:
		return refusal(reply.Rcode)
	}
	return nil
}

// elsewhere says why a name is not answered from this zone's own records, if it is not.
func (z *zone) elsewhere(reply *dns.Msg) string {
	for _, rr := range slices.Concat(reply.Answer, reply.Ns) {
		owner := strings.ToLower(strings.TrimSuffix(rr.Header().Name, "."))
		switch rr.(type) {
		case *dns.DNAME:
			return "a DNAME record above it"
		case *dns.CNAME:
			// What follows is about its target.
			return ""
		case *dns.NS, *dns.SOA:
			if owner != z.name && dnsname.Within(owner, z.name) {
				return "the zone " + owner + " around it"
			}
		}
	}
	return ""
}

func (z *zone) List(ctx context.Context) (provider.Listing, error) {
	listing := provider.Listing{Records: provider.Records{}, Calls: 1}
	return listing, z.with(ctx, func(s *session) error {
		reply, err := s.exchange(new(dns.Msg).SetAxfr(z.name + "."))
		for seen := 0; err == nil; reply, err = s.receive(true) {
			if reply.Rcode != dns.RcodeSuccess || len(reply.Answer) == 0 {
				return refusal(reply.Rcode)
			}
			add(listing.Records, reply.Answer)
			// A transfer starts and ends with the SOA.
			if seen += len(reply.Answer); seen > 1 && reply.Answer[len(reply.Answer)-1].Header().Rrtype == dns.TypeSOA {
				return nil
			} else if seen > provider.MaxListed {
				return provider.ErrTooLarge
			}
		}
		return err
	})
}

func add(into provider.Records, rrs []dns.RR) {
	for _, rr := range rrs {
		h := rr.Header()
		into.Add(provider.Record{Name: h.Name, Type: dns.TypeToString[h.Rrtype], Value: strings.TrimPrefix(rr.String(), h.String()), TTL: int32(h.Ttl)})
	}
}

// Apply sends one update, which the server makes whole or not at all. Its prerequisites make it a
// compare-and-swap.
func (z *zone) Apply(ctx context.Context, changes []provider.Change) error {
	update := new(dns.Msg).SetUpdate(z.name + ".")
	for _, change := range changes {
		if err := z.compose(update, change); err != nil {
			return err
		}
	}
	return z.with(ctx, func(s *session) error {
		reply, err := s.exchange(update)
		if err == nil && reply.Rcode != dns.RcodeSuccess {
			return refusal(reply.Rcode)
		}
		return err
	})
}

func (z *zone) compose(update *dns.Msg, change provider.Change) error {
	if len(change.After.Addresses) > 0 {
		// A server reports success for an address beside a CNAME, and drops it.
		update.RRsetNotUsed(wholeSet(change.Name, provider.CNAME))
	}
	for _, set := range change.Sets() {
		name := change.Name
		if set.Type == provider.TXT {
			name = provider.MarkerName(z.name, name)
		}
		before, badBefore := parse(set.Before)
		after, badAfter := parse(set.After)
		if err := cmp.Or(badBefore, badAfter); err != nil {
			return err
		}
		if len(before) == 0 {
			update.RRsetNotUsed(wholeSet(name, set.Type))
		} else {
			update.Used(before)
		}
		if set.Changed() {
			update.RemoveRRset(wholeSet(name, set.Type))
			update.Insert(after)
		}
	}
	return nil
}

func wholeSet(name, typ string) []dns.RR {
	return []dns.RR{&dns.ANY{Hdr: dns.RR_Header{Name: name + ".", Rrtype: dns.StringToType[typ]}}}
}

func parse(records []provider.Record) (rrs []dns.RR, err error) {
	for _, r := range records {
		rr, err := dns.NewRR(fmt.Sprintf("%s. %d IN %s %s", r.Name, r.TTL, r.Type, r.Data()))
		if err != nil {
			return nil, err
		}
		rrs = append(rrs, rr)
	}
	return rrs, nil
}
