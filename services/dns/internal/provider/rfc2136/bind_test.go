//go:build e2e

package rfc2136_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/services/dns/internal/provider/rfc2136"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2EConformsOnBIND(t *testing.T) {
	bind, err := peer.StartBIND(t.Context(), t.TempDir(), providertest.Zone)
	if err != nil {
		t.Fatal(err)
	}
	defer bind.Kill()
	account := providertest.TSIG(bind.Address, bind.KeyName, bind.Secret)
	providertest.Run(t, rfc2136.Driver, providertest.Backend{Account: account, Hand: bindHand{t, bind}, Swaps: true})
	badKeys(t, account)
}

type bindHand struct {
	t    *testing.T
	bind *peer.BIND
}

func (h bindHand) update(line string, op func(*dns.Msg, []dns.RR)) {
	rr, err := dns.NewRR(line)
	if err != nil {
		h.t.Error(err)
		return
	}
	update, key := new(dns.Msg).SetUpdate(providertest.Zone+"."), h.bind.KeyName+"."
	op(update, []dns.RR{rr})
	client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{key: h.bind.Secret}}
	if reply, _, err := client.Exchange(update.SetTsig(key, dns.HmacSHA256, 300, time.Now().Unix()), h.bind.Address); err != nil || reply.Rcode != dns.RcodeSuccess {
		h.t.Errorf("%s: %v, %v", line, reply, err)
	}
}

func (h bindHand) Add(name, typ, value string, ttl int) {
	h.update(fmt.Sprintf("%s. %d %s %s", name, ttl, typ, value), (*dns.Msg).Insert)
}

func (h bindHand) Remove(name, typ string) { h.update(name+". 0 "+typ, (*dns.Msg).RemoveRRset) }

// Values has dig transfer the zone, because a query could be answered by a wildcard.
func (h bindHand) Values(name, typ string) (values []string) {
	host, port, _ := strings.Cut(h.bind.Address, ":")
	out, err := peer.Command(h.t.TempDir(), nil, "dig", "@"+host, "-p", port, "-y", "hmac-sha256:"+h.bind.KeyName+":"+h.bind.Secret, "+noidnout", providertest.Zone, "AXFR").Output()
	if err != nil || !strings.Contains(string(out), "XFR size") {
		h.t.Errorf("dig: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) > 4 && f[0] == name+"." && f[3] == typ {
			values = append(values, strings.Join(f[4:], " "))
		}
	}
	slices.Sort(values)
	return values
}
