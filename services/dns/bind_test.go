//go:build e2e

package dns_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/tools/lab/peer"
)

// strictBIND starts a BIND that refuses transfers, and whose key may write only below apps, and the
// addresses of bare without their marker.
func strictBIND(t *testing.T) *peer.BIND {
	dir := t.TempDir()
	const records = "$TTL 60\n@ SOA ns.invalid. h.invalid. 1 3600 600 86400 30\n@ NS ns.invalid.\n* A " + foreign + "\n*.apps A " + foreign + "\n"
	if err := os.WriteFile(filepath.Join(dir, zone+".zone"), []byte(records), 0o600); err != nil {
		t.Fatal(err)
	}
	bind, err := peer.StartBIND(t.Context(), dir, zone)
	if err != nil {
		t.Fatal(err)
	}
	bind.Kill()
	path := filepath.Join(dir, "named.conf")
	conf, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	strict := strings.NewReplacer(
		`allow-transfer { key "keelson"; }`, "allow-transfer { none; }",
		"zonesub A AAAA CNAME NS TXT;", "subdomain apps."+zone+". A AAAA TXT; grant keelson name bare."+zone+". A;",
	).Replace(string(conf))
	if err := os.WriteFile(path, []byte(strict), 0o600); err != nil {
		t.Fatal(err)
	}
	if bind.Process, err = peer.Start(filepath.Join(dir, "strict.log"), nil, "named", "-g", "-4", "-c", path); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bind.Kill)
	return bind
}

func TestE2EANarrowUpdatePolicyAndNoTransfersAreEnough(t *testing.T) {
	bind := strictBIND(t)
	host, port, _ := net.SplitHostPort(bind.Address)
	key := "hmac-sha256:" + bind.KeyName + ":" + bind.Secret
	digs := func(want string, query ...string) {
		t.Helper()
		bustest.Eventually(t, strings.Join(query, " ")+" to give "+want, func() bool {
			out, _ := peer.Command(t.TempDir(), nil, "dig", append([]string{"@" + host, "-p", port, "-y", key, "+short"}, query...)...).Output()
			return strings.Contains(string(out), want)
		})
	}
	digs("Transfer failed", zone, "AXFR")
	r, _ := with(t, &providertest.Fake{Backend: providertest.Backend{Account: providertest.TSIG(bind.Address, bind.KeyName, bind.Secret)}}, 10*often)
	web, name := record("web", "lab", "web.apps", ip(1)), "web.apps."+zone
	r.Converge(web)
	digs(ip(1), name)

	meddle := peer.Command(t.TempDir(), nil, "nsupdate", "-y", key)
	meddle.Stdin = strings.NewReader("server " + host + " " + port + "\nzone " + zone + "\nupdate delete " + name + " A\nsend\n")
	if out, err := meddle.CombinedOutput(); err != nil {
		t.Fatalf("nsupdate: %v\n%s", err, out)
	}
	digs(ip(1), name)

	for _, denied := range []string{"www", "bare"} {
		r.refused(record("web", "lab", denied, ip(2)), "ProviderError", "_keelson marker")
		digs(foreign, denied+"."+zone)
		digs(ip(2), name)
	}
	r.Remove(r.Key(web))
	if message := r.AwaitReason(r.Key(web), api.ReasonDeleted); message != api.NothingLeft {
		t.Errorf("the last status says %q", message)
	}
	digs(foreign, name)
}
