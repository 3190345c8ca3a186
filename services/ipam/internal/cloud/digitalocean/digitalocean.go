// Package digitalocean provides DigitalOcean's reserved IPv4 addresses.
package digitalocean

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/digitalocean/godo"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

const name, pageSize = "DigitalOcean", 200

// Rules are DigitalOcean's.
var Rules = cloud.Rules{Machines: regexp.MustCompile(`^digitalocean://[1-9][0-9]{0,17}$`), Exclusive: true, Inferred: true, PageSize: pageSize}

type provider struct {
	api *godo.Client
	// noProjects and noTags say that the last attempt to list them was denied.
	noProjects, noTags atomic.Bool

	mu sync.Mutex
	// projects has the ID of each owner's project, by the owner's digest.
	projects map[string]string
}

// New returns the provider for an account.
func New(_ context.Context, a account.Account, _ string) (cloud.Provider, error) {
	options := []godo.ClientOpt{
		godo.SetUserAgent("keelson"),
		godo.SetRequestHeaders(map[string]string{"Authorization": "Bearer " + strings.TrimSpace(a.Credentials[account.Token])}),
	}
	if a.Endpoint != "" {
		options = append(options, godo.SetBaseURL(strings.TrimRight(a.Endpoint, "/")+"/"))
	}
	api, err := godo.New(a.HTTP, options...)
	if err != nil {
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	return &provider{api: api, projects: map[string]string{}}, nil
}

func (p *provider) List(ctx context.Context, marks bool) ([]cloud.Address, error) {
	ips, err := all(ctx, p.api.ReservedIPs.List)
	if err != nil {
		return nil, err
	}
	addresses := make([]cloud.Address, len(ips))
	for i := range ips {
		addresses[i] = address(&ips[i])
	}
	if marks {
		err = p.readMarks(ctx, ips, addresses)
	}
	for i := range addresses {
		addresses[i].Opaque = ips[i].ProjectID == "" || p.noProjects.Load()
	}
	return addresses, err
}

func (p *provider) Get(ctx context.Context, a cloud.Address) (cloud.Address, error) {
	ip, err := answer(p.api.ReservedIPs.Get(ctx, a.IP))
	if err != nil {
		return cloud.Address{}, err
	}
	return address(ip), nil
}

func (p *provider) Assign(ctx context.Context, a cloud.Address, to cloud.Machine) (cloud.Action, error) {
	droplet, err := strconv.Atoi(to.ID())
	if err != nil {
		return cloud.Action{}, cloud.Errorf(cloud.Conflict, "%s is not a droplet", to)
	}
	return action(answer(p.api.ReservedIPActions.Assign(ctx, a.IP, droplet)))
}

func (p *provider) Detach(ctx context.Context, a cloud.Address) (cloud.Action, error) {
	return action(answer(p.api.ReservedIPActions.Unassign(ctx, a.IP)))
}

func (p *provider) Running(ctx context.Context, a cloud.Address, id string) (bool, error) {
	number, err := strconv.Atoi(id)
	if err != nil {
		return false, cloud.Errorf(cloud.Gone, "%s has no action %q", name, id)
	}
	found, err := action(answer(p.api.ReservedIPActions.Get(ctx, a.IP, number)))
	return err == nil && found.State == cloud.Started, err
}

func (p *provider) Allocate(ctx context.Context, region string, owner cloud.Owner) (cloud.Address, error) {
	ip, err := answer(p.api.ReservedIPs.Create(ctx, &godo.ReservedIPCreateRequest{Region: region, ProjectID: p.recall(owner)}))
	if kind := cloud.KindOf(err); kind == cloud.Gone || kind == cloud.Conflict {
		p.remember(owner.Digest(), "") // Somebody may have deleted the project.
	}
	if err != nil {
		return cloud.Address{}, err
	}
	a := address(ip)
	a.Region, a.Owner, a.Provisional = region, owner.Digest(), true
	return a, nil
}

func (p *provider) Release(ctx context.Context, a cloud.Address) error {
	return deleted(p.api.ReservedIPs.Delete(ctx, a.IP))
}

func address(ip *godo.ReservedIP) cloud.Address {
	a := cloud.Address{IP: ip.IP, Locked: ip.Locked}
	if ip.Region != nil {
		a.Region = ip.Region.Slug
	}
	if ip.Droplet != nil {
		a.Machine = cloud.Machine("digitalocean://" + strconv.Itoa(ip.Droplet.ID))
	}
	return a
}

func action(a *godo.Action, err error) (cloud.Action, error) {
	switch {
	case err != nil:
		return cloud.Action{}, err
	case a.Status == godo.ActionInProgress:
		return cloud.Action{ID: strconv.Itoa(a.ID), State: cloud.Started}, nil
	case a.Status == godo.ActionCompleted:
		return cloud.Action{ID: strconv.Itoa(a.ID), State: cloud.Finished}, nil
	}
	return cloud.Action{}, cloud.Errorf(cloud.Failed, "%s's action ended as %.50q", name, a.Status)
}

// all counts pages itself, as a link in an answer could lead the token anywhere.
func all[T any](ctx context.Context, list func(context.Context, *godo.ListOptions) ([]T, *godo.Response, error)) ([]T, error) {
	var items []T
	for page := 1; ; page++ {
		more, response, err := list(ctx, &godo.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, explain(err)
		}
		if items = append(items, more...); len(more) == 0 || response.Links == nil || response.Links.IsLastPage() {
			return items, nil
		}
	}
}

func answer[T any](value *T, _ *godo.Response, err error) (*T, error) {
	if err == nil && value == nil {
		err = errors.New("the reply is empty")
	}
	return value, explain(err)
}

func deleted(_ *godo.Response, err error) error { return cloud.UnlessGone(explain(err)) }

func explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*godo.ErrorResponse](err); ok {
		return cloud.Answered(name, refusal.Response.StatusCode, refusal.Message)
	}
	return cloud.Unanswered(name, err)
}
