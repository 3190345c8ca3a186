//go:build e2e

package authority_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/services/dns/internal/authority"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2EAnswersAsBINDDoes(t *testing.T) {
	table, _ := authority.NewTable(nil, []string{"ns.invalid"}, func() bool { return true })
	dir, zones := t.TempDir(), map[string][]string{"a.test": {"", "a.", "*.a.", "b.b.a.", "*.", "a.c.b.", "*.c.c."}, "c.a.a.test": {"b.", "*.b."}}
	for zone, prefixes := range zones {
		file := fmt.Appendf(nil, "$TTL 60\n@ SOA ns.invalid. hostmaster 1 3600 600 1209600 30\n@ NS ns.invalid.\n")
		for i, prefix := range prefixes {
			typ, address := "A", fmt.Sprint("192.0.2.", i)
			if i%3 == 2 {
				typ, address = "AAAA", fmt.Sprint("2001:db8::", i)
			}
			file = fmt.Appendf(file, "%s%s. %s %s\n", prefix, zone, typ, address)
			put(t, table, prefix+zone, zone, prefix+zone, address)
		}
		if err := os.WriteFile(filepath.Join(dir, zone+".zone"), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	bind, err := peer.StartBIND(t.Context(), dir, "a.test", "c.a.a.test")
	if err != nil {
		t.Fatal(err)
	}
	defer bind.Kill()

	names := []string{"test"}
	for i := 0; len(names) < 1365; i++ {
		for _, label := range []string{"a.", "B.", "c.", "*."} {
			names = append(names, label+names[i])
		}
	}
	for _, name := range names {
		for _, typ := range []uint16{dns.TypeA, dns.TypeAAAA, dns.TypeSOA, dns.TypeNS, dns.TypeTXT} {
			theirs, _, err := (&dns.Client{Timeout: time.Minute}).Exchange(question(name, typ), bind.Address)
			if err != nil {
				t.Fatal(err)
			}
			// BIND adds the zone's NS to an answer, which no resolver needs.
			if len(theirs.Answer) > 0 {
				theirs.Ns = nil
			}
			expect(t, table, name, typ, summary(theirs))
		}
	}
}
