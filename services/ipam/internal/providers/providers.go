// Package providers knows every provider of floating addresses, and keeps one inventory for each account in use.
package providers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/cloud/aws"
	"keelson.dev/keelson/services/ipam/internal/cloud/digitalocean"
	"keelson.dev/keelson/services/ipam/internal/cloud/hetzner"
	"keelson.dev/keelson/services/ipam/internal/inventory"
)

type driver struct {
	rules cloud.Rules
	open  func(ctx context.Context, a account.Account, region string) (cloud.Provider, error)
	// hosts matches the provider's own endpoints, and no name that a customer can get under its domain.
	hosts *regexp.Regexp
}

var drivers = map[string]driver{
	account.AWS:          {aws.Rules, aws.New, regexp.MustCompile(`^ec2(-fips)?\.[a-z]{2}(-gov)?-[a-z]+-[0-9]+\.amazonaws\.com$`)},
	account.DigitalOcean: {digitalocean.Rules, digitalocean.New, regexp.MustCompile(`^api\.digitalocean\.com$`)},
	account.Hetzner:      {hetzner.Rules, hetzner.New, regexp.MustCompile(`^api\.hetzner\.cloud$`)},
}

// Site is an account, or one region of it, as a pool names it.
type Site struct {
	*inventory.Inventory
	// Name is the provider's. Account and Cloud are the digests that a status records.
	Name, Account, Cloud string
}

// Registry holds the inventories of one replica. It is safe for concurrent use.
type Registry struct {
	check  time.Duration
	boards func(site string) inventory.Board

	mu   sync.Mutex
	open map[[2]string]*opened
}

type opened struct {
	*inventory.Inventory
	used time.Time
}

// An inventory goes, with its credentials, when no pool has looked at it for so long.
const idleLife = time.Hour

// NewRegistry returns a registry whose inventories look for drift once in each interval. They
// share that work with other replicas through boards, unless that is nil.
func NewRegistry(check time.Duration, boards func(site string) inventory.Board) *Registry {
	return &Registry{check: check, boards: boards, open: map[[2]string]*opened{}}
}

// Open returns the site for an account that a pool knows by a name. It makes no call.
func (r *Registry) Open(ctx context.Context, name string, a account.Account, region string) (Site, error) {
	d, ok := drivers[a.Type]
	if !ok {
		return Site{}, fmt.Errorf("the type %s has no floating addresses; use %s", a.Type, strings.Join(slices.Sorted(maps.Keys(drivers)), ", "))
	}
	key := [2]string{a.ID(), ""}
	if d.rules.Regional {
		key[1] = region
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.open, func(_ [2]string, o *opened) bool { return time.Since(o.used) > idleLife })
	if r.open[key] == nil {
		p, err := d.open(ctx, a, region)
		if err != nil {
			return Site{}, err
		}
		r.open[key] = &opened{Inventory: inventory.New(p, d.rules, r.check)}
		if r.boards != nil {
			r.open[key].Share(r.boards(key[0] + " " + key[1]))
		}
	}
	r.open[key].used = time.Now()
	return Site{Inventory: r.open[key].Inventory, Name: name, Account: key[0], Cloud: d.cloud(a)}, nil
}

// cloud is the same for all accounts at one endpoint, as two tokens may open one account. It differs
// between endpoints, so that a tenant's own server cannot lay claim to an address of the real cloud.
func (d driver) cloud(a account.Account) string {
	u, err := url.Parse(strings.ToLower(a.Endpoint))
	if a.Endpoint == "" || (err == nil && u.Scheme == "https" && d.hosts.MatchString(u.Hostname())) {
		return a.Type
	}
	sum := sha256.Sum256([]byte(strings.TrimRight(strings.ToLower(a.Endpoint), "/")))
	return a.Type + "-" + hex.EncodeToString(sum[:8])
}
