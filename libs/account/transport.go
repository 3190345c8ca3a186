package account

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/bus"
)

// Route53 names a budget beside those of the account types, since it has limits apart from EC2's.
const Route53 = "route53"

// limits are the providers' documented ones. docs/providers has their sources.
var limits = map[string][]budget.Limit{
	DigitalOcean: {{Calls: 250, Per: time.Minute}, {Calls: 5000, Per: time.Hour}},
	Hetzner:      {{Calls: 3600, Per: time.Hour}},
	Cloudflare:   {{Calls: 1200, Per: 5 * time.Minute}},
	AWS:          {{Calls: 100, Per: 5 * time.Second}},
	Route53:      {{Calls: 50, Per: 5 * time.Second}},
}

var dialer = &net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error { return checkTarget(address) }}

// Dial connects to a provider. It refuses the addresses at which clouds hand out a machine's own
// credentials, since an endpoint is a tenant's to name.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return dialer.DialContext(ctx, network, address)
}

var metadataRanges = []netip.Prefix{netip.MustParsePrefix("fd00:ec2::/32"), netip.MustParsePrefix("100.100.100.200/32")}

func checkTarget(address string) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	addr := target.Addr().Unmap().WithZone("")
	refused := addr.IsLinkLocalUnicast()
	for _, r := range metadataRanges {
		refused = refused || r.Contains(addr)
	}
	if refused {
		return fmt.Errorf("%s is a link-local or metadata address, which no provider has", addr)
	}
	return nil
}

var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DialContext, t.MaxIdleConnsPerHost, t.MaxIdleConns = Dial, 128, 1024
	return t
}()

func newClient(conn *bus.Conn, a Account, overrides map[string][]budget.Limit) *http.Client {
	spending := func(name string) http.RoundTripper {
		policy := budget.Policy{Limits: limits[name], IfAdvertised: a.Endpoint != "" && a.Type != AWS}
		if own, ok := overrides[name]; ok {
			policy = budget.Policy{Limits: own}
		}
		return budget.New(conn, name+"-"+a.ID(), policy, transport)
	}
	rt := spending(a.Type)
	if a.Type == AWS {
		rt = byService{route53: spending(Route53), others: rt}
	}
	// A redirect could take the credentials elsewhere, and no provider's API has one.
	return &http.Client{Transport: rt, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

type byService struct{ route53, others http.RoundTripper }

func (s byService) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.Contains(req.URL.Path, "/2013-04-01/") {
		return s.route53.RoundTrip(req)
	}
	return s.others.RoundTrip(req)
}
