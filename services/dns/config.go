package dns

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/dnsname"
)

// defaultDriftInterval leaves time to list and repair within a minute.
const defaultDriftInterval = 50 * time.Second

// Config is what the operator has to say about DNS. All replicas should have the same, but for Listen.
type Config struct {
	// Listen is where builtin answers, over UDP and TCP; nowhere if empty.
	Listen string
	// Listening, if set, is told the address once it is open, as for a Listen with port 0.
	Listening func(address string)
	// Lifetime, if set, keeps the port open until it ends, and the last answers in service while the
	// host sets the service up again. Without it, the port closes whenever the service stops.
	Lifetime context.Context
	// Zones are those that builtin may serve. If there are none, it serves any, for anyone.
	Zones Zones
	// NameServers go into builtin's NS and SOA records.
	NameServers []string
	// Clusters are those whose nodes other clusters' objects may publish.
	Clusters Clusters
	// DriftInterval is the time between checks of an outside provider's zone.
	DriftInterval time.Duration
}

// Flags declares the service's flags.
func (c *Config) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&c.Listen, "dns", cmp.Or(c.Listen, "127.0.0.1:1053"), "`host:port` of the builtin DNS server; empty for none")
	fs.Var(&c.Zones, "dns-zone", "a zone that builtin serves, and who may have names in it; repeat for more (default any zone, for anyone)")
	fs.StringSliceVar(&c.NameServers, "dns-name-servers", c.NameServers, "`names` for builtin's NS and SOA records (default ns.ZONE)")
	fs.Var(&c.Clusters, "dns-share-cluster", "a cluster, or *, and who may name it in match.clusters; repeat for more (default nobody from outside it)")
	fs.DurationVar(&c.DriftInterval, "dns-drift-interval", cmp.Or(c.DriftInterval, defaultDriftInterval), "time between checks of an outside provider's zone")
}

// Zones is a flag that has, by canonical name, who may have names in a zone.
type Zones map[string]account.Tenants

// Set takes ZONE, for everyone, or ZONE=TENANTS.
func (zs *Zones) Set(text string) error {
	name, tenants, limited := strings.Cut(text, "=")
	zone, err := dnsname.Zone(name)
	if err != nil {
		return err
	}
	if !limited {
		tenants = account.Everyone.String()
	}
	return grant(zs, zone, tenants)
}

func (zs *Zones) String() string { return grants(*zs) }

// Type is what the help calls the flag's value.
func (*Zones) Type() string { return "ZONE[=CLUSTER/NAMESPACE,...]" }

func (zs Zones) names() []string { return slices.Sorted(maps.Keys(zs)) }

// permit lets the closest listed zone around the name decide, whichever zone the record names, so
// that a zone's tenants cannot reach into another's below it.
func (zs Zones) permit(key api.Key, zone, name string) error {
	if dnsname.IsZoneID(zone) {
		return fmt.Errorf("builtin knows zones by name, and %s is an ID", zone)
	}
	if len(zs) == 0 {
		return nil
	}
	if zs.closest(zone) == "" {
		return fmt.Errorf("builtin does not serve %s; have the operator add it with --dns-zone", zone)
	}
	if closest := zs.closest(name); !zs[closest].Include(key) {
		return fmt.Errorf("%s may not have names in %s; have the operator add --dns-zone %[2]s=%[1]s", key.Tenant(), closest)
	}
	return nil
}

func (zs Zones) closest(name string) string {
	for name != "" && zs[name] == nil {
		_, name, _ = strings.Cut(name, ".")
	}
	return name
}

// Clusters is a flag that has, by cluster or *, who may publish a cluster's nodes.
type Clusters map[string]account.Tenants

// Set takes CLUSTER=TENANTS.
func (cs *Clusters) Set(text string) error {
	cluster, tenants, found := strings.Cut(text, "=")
	if !found || cluster == "" || strings.ContainsAny(cluster, "/,") {
		return fmt.Errorf("%q is not %s, such as eu=hub/ingress", text, cs.Type())
	}
	return grant(cs, cluster, tenants)
}

func (cs *Clusters) String() string { return grants(*cs) }

// Type is what the help calls the flag's value.
func (*Clusters) Type() string { return "CLUSTER=CLUSTER/NAMESPACE,..." }

func (cs Clusters) permit(key api.Key, cluster string) error {
	if cluster == key.Cluster || cs[cluster].Include(key) || cs["*"].Include(key) {
		return nil
	}
	return fmt.Errorf("%s may not publish the nodes of cluster %s; have the operator add --dns-share-cluster %[2]s=%[1]s", key.Tenant(), cluster)
}

func grant[M ~map[string]account.Tenants](to *M, name, list string) error {
	tenants := (*to)[name]
	if err := tenants.Set(list); err != nil {
		return err
	}
	if *to == nil {
		*to = M{}
	}
	(*to)[name] = tenants
	return nil
}

func grants(all map[string]account.Tenants) string {
	var texts []string
	for name, tenants := range all {
		texts = append(texts, name+"="+tenants.String())
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}
