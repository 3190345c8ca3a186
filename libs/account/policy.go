package account

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/budget"
)

// Tenants is a flag that lists CLUSTER/NAMESPACE pairs. Either part may be *.
type Tenants []string

// Everyone is all tenants.
var Everyone = Tenants{"*/*"}

// Include reports whether an object's tenant is listed.
func (ts Tenants) Include(key api.Key) bool {
	return slices.ContainsFunc(ts, func(t string) bool {
		cluster, namespace, _ := strings.Cut(t, "/")
		return (cluster == "*" || cluster == key.Cluster) && (namespace == "*" || namespace == key.Namespace)
	})
}

// Set adds pairs with commas between them.
func (ts *Tenants) Set(list string) error {
	for t := range strings.SplitSeq(list, ",") {
		t = strings.TrimSpace(t)
		if cluster, namespace, _ := strings.Cut(t, "/"); cluster == "" || namespace == "" || strings.Contains(namespace, "/") {
			return fmt.Errorf("%q is not CLUSTER/NAMESPACE, such as prod/ingress or prod/*", t)
		}
		*ts = append(*ts, t)
	}
	return nil
}

func (ts *Tenants) String() string { return strings.Join(*ts, ",") }

// Type is what the help calls the flag's value.
func (*Tenants) Type() string { return "CLUSTER/NAMESPACE,..." }

// Policy is what the operator has to say about accounts.
type Policy struct {
	// Defaults are the operator's own accounts, by type. They serve only Tenants, and assume only Roles.
	Defaults map[string]Account
	Tenants  Tenants
	Roles    []string
	// Limits replaces the rate limits of a type, or of Route53.
	Limits map[string][]budget.Limit
}

// variables names, for each type, where its default account's token and endpoint are.
var variables = map[string][2]string{
	DigitalOcean: {"DIGITALOCEAN_ACCESS_TOKEN", "DIGITALOCEAN_API_URL"},
	Cloudflare:   {"CLOUDFLARE_TOKEN", "CLOUDFLARE_API_URL"},
	Hetzner:      {"HCLOUD_TOKEN", "HCLOUD_ENDPOINT"},
}

// FromEnvironment returns the default accounts. AWS is always there, since only the SDK knows its chain.
func FromEnvironment() map[string]Account {
	defaults := map[string]Account{AWS: {Type: AWS}}
	for typ, names := range variables {
		if token := strings.TrimSpace(os.Getenv(names[0])); token != "" {
			defaults[typ] = Account{Type: typ, Endpoint: os.Getenv(names[1]), Credentials: Credentials{Token: token}}
		}
	}
	return defaults
}
