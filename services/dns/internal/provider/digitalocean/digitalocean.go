// Package digitalocean keeps records in DigitalOcean's domains.
package digitalocean

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/digitalocean/godo"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/services/dns/internal/provider"
)

const pageSize = 200

// Driver has no batches. The bound on a set is ours: each record is a call, of 250 in a minute.
var Driver = provider.Driver{
	Limits:  provider.Limits{MinTTL: 30, PerType: 100, ListCalls: 10},
	Connect: connect,
}

type client struct{ api *godo.Client }

func connect(_ context.Context, a account.Account) (provider.Provider, error) {
	options := []godo.ClientOpt{godo.SetRequestHeaders(map[string]string{"Authorization": "Bearer " + strings.TrimSpace(a.Credentials[account.Token])})}
	if a.Endpoint != "" {
		options = append(options, godo.SetBaseURL(strings.TrimSuffix(a.Endpoint, "/")+"/"))
	}
	api, err := godo.New(a.HTTP, options...)
	if err != nil {
		return nil, err
	}
	return client{api}, nil
}

func (c client) Open(_ context.Context, name string) (provider.Zone, error) {
	if dnsname.IsZoneID(name) {
		return nil, fmt.Errorf("%w: DigitalOcean knows zones by name, not by ID", provider.ErrNoZone)
	}
	z := &zone{client: c}
	z.Pager = provider.Pager{Zone: name, Fetch: z.page}
	return z, nil
}

type zone struct {
	provider.Pager
	client
}

// page makes the request itself, because godo's own method drops the list's total.
func (z *zone) page(ctx context.Context, name string, number int) (provider.Page, error) {
	query := url.Values{"page": {strconv.Itoa(number)}, "per_page": {strconv.Itoa(pageSize)}}
	if name != "" {
		// The filter takes the full name, although records have the relative one.
		query.Set("name", name)
	}
	request, err := z.api.NewRequest(ctx, http.MethodGet, "v2/domains/"+url.PathEscape(z.Zone)+"/records?"+query.Encode(), nil)
	if err != nil {
		return provider.Page{}, err
	}
	var reply struct {
		Records []godo.DomainRecord `json:"domain_records"`
		Links   godo.Links          `json:"links"`
		Meta    *godo.Meta          `json:"meta"`
	}
	if response, err := z.api.Do(ctx, request, &reply); response != nil && response.StatusCode == http.StatusNotFound {
		return provider.Page{}, provider.ErrNoZone
	} else if err != nil {
		return provider.Page{}, explain(err)
	}
	if reply.Meta == nil {
		return provider.Page{}, errors.New("the endpoint did not answer as DigitalOcean does")
	}
	page := provider.Page{Total: reply.Meta.Total, More: !reply.Links.IsLastPage()}
	for _, r := range reply.Records {
		full := strings.TrimPrefix(r.Name+"."+z.Zone, "@.")
		page.Records = append(page.Records, provider.Record{Name: full, Type: r.Type, Value: r.Data, TTL: int32(r.TTL), ID: strconv.Itoa(r.ID)})
	}
	return page, nil
}

// Apply makes one call for each step.
func (z *zone) Apply(ctx context.Context, changes []provider.Change) error {
	for _, change := range changes {
		for _, step := range change.Steps() {
			if err := z.take(ctx, step); err != nil {
				return explain(err)
			}
		}
	}
	return nil
}

func (z *zone) take(ctx context.Context, step provider.Step) error {
	if step.From == nil {
		_, _, err := z.api.Domains.CreateRecord(ctx, z.Zone, z.spell(step.To))
		return err
	}
	id, err := strconv.Atoi(step.From.ID)
	switch {
	case err != nil:
	case step.To == nil:
		_, err = z.api.Domains.DeleteRecord(ctx, z.Zone, id)
	default:
		_, _, err = z.api.Domains.EditRecord(ctx, z.Zone, id, z.spell(step.To))
	}
	return err
}

func (z *zone) spell(r *provider.Record) *godo.DomainRecordEditRequest {
	return &godo.DomainRecordEditRequest{Type: r.Type, Name: dnsname.Relative(r.Name, z.Zone), Data: r.Value, TTL: int(r.TTL)}
}

func explain(err error) error {
	var refusal *godo.ErrorResponse
	if !errors.As(err, &refusal) {
		return provider.Steady(err)
	}
	// godo takes any other body as the message, and it may be from a server that is no API at all.
	if !strings.HasPrefix(refusal.Response.Header.Get("Content-Type"), "application/json") {
		refusal.Message = http.StatusText(refusal.Response.StatusCode)
	}
	return fmt.Errorf("DigitalOcean answered HTTP %d: %.500s", refusal.Response.StatusCode, refusal.Message)
}
