// Package cloudflare keeps records in Cloudflare's zones.
package cloudflare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/services/dns/internal/provider"
)

const (
	usualEndpoint = "https://api.cloudflare.com/client/v4"
	pageSize      = 5000
	// batchSize is the free plan's.
	batchSize = 200
)

// Driver has the TTL range that every plan allows. Cloudflare states no bound on a set; ours is Route 53's.
var Driver = provider.Driver{
	Limits:  provider.Limits{MinTTL: 60, MaxTTL: 86400, PerType: 400, Batch: batchSize, ListCalls: 40},
	Connect: connect,
}

func connect(_ context.Context, a account.Account) (provider.Provider, error) {
	return &client{a.HTTP, strings.TrimSuffix(cmp.Or(a.Endpoint, usualEndpoint), "/"), strings.TrimSpace(a.Credentials[account.Token])}, nil
}

type zoneInfo struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (c *client) Open(ctx context.Context, name string) (provider.Zone, error) {
	if dnsname.IsZoneID(name) {
		reply, err := call[zoneInfo](ctx, c, "/zones/"+url.PathEscape(name), nil, nil)
		if r := (*refusal)(nil); errors.As(err, &r) && r.noZone() {
			return nil, provider.ErrNoZone
		} else if err != nil {
			return nil, err
		}
		return c.zone(reply.Result)
	}
	reply, err := call[[]zoneInfo](ctx, c, "/zones", url.Values{"name": {name}}, nil)
	switch {
	case err != nil:
		return nil, err
	case len(reply.Result) == 0:
		return nil, provider.ErrNoZone
	case len(reply.Result) > 1:
		var ids []string
		for _, z := range reply.Result {
			ids = append(ids, z.ID)
		}
		return nil, provider.Ambiguous(ids)
	}
	return c.zone(reply.Result[0])
}

func (c *client) zone(info zoneInfo) (provider.Zone, error) {
	name, err := dnsname.Zone(info.Name)
	if err != nil {
		return nil, err
	}
	z := &zone{client: c, path: "/zones/" + url.PathEscape(info.ID) + "/dns_records"}
	z.Pager = provider.Pager{Zone: name, Fetch: z.page}
	return z, nil
}

type zone struct {
	provider.Pager
	client *client
	path   string
}

// record leaves out what is empty, which a patch then keeps as it is.
type record struct {
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
	Type    string `json:"type,omitempty"`
	Content string `json:"content,omitempty"`
	TTL     int32  `json:"ttl,omitempty"`
	Proxied bool   `json:"proxied,omitempty"`
}

func (z *zone) page(ctx context.Context, name string, number int) (provider.Page, error) {
	query := url.Values{"page": {strconv.Itoa(number)}, "per_page": {strconv.Itoa(pageSize)}}
	if name != "" {
		query.Set("name", name)
	}
	reply, err := call[[]record](ctx, z.client, z.path, query, nil)
	page := provider.Page{Total: reply.Info.Total, More: number < reply.Info.Pages}
	for _, r := range reply.Result {
		// Names in other scripts may come back in Unicode.
		if ascii, err := dnsname.Full(z.Zone, r.Name+"."); err == nil {
			r.Name = ascii
		}
		page.Records = append(page.Records, provider.Record{Name: r.Name, Type: r.Type, Value: r.Content, TTL: r.TTL, ID: r.ID, Proxied: r.Proxied})
	}
	return page, err
}

// Apply sends one transaction, or several in the order of the steps for a change too large for one.
// Cloudflare spreads a transaction record by record, which is why values are patched in place.
func (z *zone) Apply(ctx context.Context, changes []provider.Change) error {
	var steps []provider.Step
	for _, change := range changes {
		steps = append(steps, change.Steps()...)
	}
	for chunk := range slices.Chunk(steps, batchSize) {
		var batch struct {
			Deletes []record `json:"deletes,omitempty"`
			Patches []record `json:"patches,omitempty"`
			Posts   []record `json:"posts,omitempty"`
		}
		for _, step := range chunk {
			switch {
			case step.To == nil:
				batch.Deletes = append(batch.Deletes, record{ID: step.From.ID})
			case step.From == nil:
				batch.Posts = append(batch.Posts, spell("", step.To))
			default:
				batch.Patches = append(batch.Patches, spell(step.From.ID, step.To))
			}
		}
		body, err := json.Marshal(batch)
		if err != nil {
			return err
		}
		if _, err := call[struct{}](ctx, z.client, z.path+"/batch", nil, body); err != nil {
			return err
		}
	}
	return nil
}

func spell(id string, r *provider.Record) record {
	const automatic = 1
	spelt := record{ID: id, Name: r.Name, Type: r.Type, Content: r.Data(), TTL: r.TTL, Proxied: r.Proxied}
	if r.Proxied {
		spelt.TTL = automatic
	}
	return spelt
}
