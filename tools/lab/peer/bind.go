package peer

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// BIND is a running named that takes updates and transfers signed with one hmac-sha256 key.
type BIND struct {
	*Process
	// Address is its host and port, for UDP and TCP.
	Address string
	// KeyName and Secret are the TSIG key; the secret is in base64.
	KeyName, Secret string
}

// With these options named never sends a packet of its own accord.
const bindOptions = `options {
	directory %q;
	pid-file none;
	session-keyfile none;
	listen-on port %s { 127.0.0.1; };
	listen-on-v6 { none; };
	recursion no;
	dnssec-validation no;
	notify no;
	allow-transfer { key %[3]q; };
};
controls { };
key %[3]q { algorithm hmac-sha256; secret %[4]q; };
`

const bindZone = `zone %q { type primary; file "%[1]s.zone"; update-policy { grant %q zonesub A AAAA CNAME NS TXT; }; };
`

const emptyZone = `$TTL 60
@ SOA ns.invalid. hostmaster.invalid. 1 3600 600 86400 30
@ NS ns.invalid.
`

// StartBIND runs named on loopback as the primary of the zones, with its files in dir, and returns
// once it answers for all of them. A zone starts empty, unless dir has the file ZONE.zone.
func StartBIND(ctx context.Context, dir string, zones ...string) (*BIND, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	b := &BIND{Address: FreeAddress(), KeyName: "keelson", Secret: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	if err := b.configure(dir, zones); err != nil {
		return nil, err
	}
	if b.Process, err = Start(filepath.Join(dir, "named.log"), nil, "named", "-g", "-4", "-c", filepath.Join(dir, "named.conf")); err != nil {
		return nil, err
	}
	if err := b.Await(ctx, func() error { return b.serves(ctx, zones) }); err != nil {
		b.Kill()
		return nil, err
	}
	return b, nil
}

func (b *BIND) configure(dir string, zones []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(b.Address)
	conf := fmt.Appendf(nil, bindOptions, dir, port, b.KeyName, b.Secret)
	for _, zone := range zones {
		zone = strings.TrimSuffix(zone, ".")
		conf = fmt.Appendf(conf, bindZone, zone, b.KeyName)
		file := filepath.Join(dir, zone+".zone")
		if _, err := os.Stat(file); err == nil {
			continue
		}
		if err := os.WriteFile(file, []byte(emptyZone), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "named.conf"), conf, 0o600)
}

// serves asks with an empty update, because named answers queries a moment before it takes updates.
func (b *BIND) serves(ctx context.Context, zones []string) error {
	key := dns.Fqdn(b.KeyName)
	client := dns.Client{Net: "tcp", TsigSecret: map[string]string{key: b.Secret}}
	for _, zone := range zones {
		update := new(dns.Msg).SetUpdate(dns.Fqdn(zone)).SetTsig(key, dns.HmacSHA256, 300, time.Now().Unix())
		reply, _, err := client.ExchangeContext(ctx, update, b.Address)
		if err != nil {
			return err
		}
		if reply.Rcode != dns.RcodeSuccess {
			return fmt.Errorf("zone %s: %s", zone, dns.RcodeToString[reply.Rcode])
		}
	}
	return nil
}
