// Package hetzner provides Hetzner Cloud's Floating IPs.
package hetzner

import (
	"context"
	"errors"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

const name, pageSize = "Hetzner", 50

// Rules are Hetzner's. A region is a location, and an address moves within its network zone.
var Rules = cloud.Rules{
	Machines: regexp.MustCompile(`^hcloud://[1-9][0-9]{0,17}$`),
	Areas: map[string]string{
		"fsn1": "eu-central", "nbg1": "eu-central", "hel1": "eu-central",
		"ash": "us-east", "hil": "us-west", "sin": "ap-southeast",
	},
	PageSize: pageSize,
}

type provider struct{ api *hcloud.Client }

// New returns the provider for an account, which Hetzner calls a project.
func New(_ context.Context, a account.Account, _ string) (cloud.Provider, error) {
	options := []hcloud.ClientOption{
		hcloud.WithApplication("keelson", ""), hcloud.WithHTTPClient(a.HTTP),
		hcloud.WithToken(strings.TrimSpace(a.Credentials[account.Token])), hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	}
	if a.Endpoint != "" {
		options = append(options, hcloud.WithEndpoint(a.Endpoint))
	}
	return provider{hcloud.NewClient(options...)}, nil
}

// List goes by ID, so that an address made meanwhile cannot push another off its page.
func (p provider) List(ctx context.Context, _ bool) ([]cloud.Address, error) {
	var addresses []cloud.Address
	for page := 1; ; page++ {
		ips, response, err := p.api.FloatingIP.List(ctx, hcloud.FloatingIPListOpts{
			ListOpts: hcloud.ListOpts{Page: page, PerPage: pageSize}, Sort: []string{"id:asc"},
		})
		if err != nil {
			return nil, explain(response, err)
		}
		for _, ip := range ips {
			addresses = append(addresses, address(ip))
		}
		if pages := response.Meta.Pagination; len(ips) == 0 || pages == nil || pages.NextPage == 0 {
			return addresses, nil
		}
	}
}

func (p provider) Get(ctx context.Context, a cloud.Address) (cloud.Address, error) {
	ip, err := found(p.api.FloatingIP.GetByID(ctx, number(a.ID)))
	if err != nil {
		return cloud.Address{}, err
	}
	return address(ip), nil
}

func (p provider) Assign(ctx context.Context, a cloud.Address, to cloud.Machine) (cloud.Action, error) {
	return action(p.api.FloatingIP.Assign(ctx, &hcloud.FloatingIP{ID: number(a.ID)}, &hcloud.Server{ID: number(to.ID())}))
}

func (p provider) Detach(ctx context.Context, a cloud.Address) (cloud.Action, error) {
	return action(p.api.FloatingIP.Unassign(ctx, &hcloud.FloatingIP{ID: number(a.ID)}))
}

func (p provider) Running(ctx context.Context, _ cloud.Address, id string) (bool, error) {
	a, err := action(p.api.FloatingIP.Action.GetByID(ctx, number(id)))
	return err == nil && a.State == cloud.Started, err
}

func (p provider) Allocate(ctx context.Context, region string, owner cloud.Owner) (cloud.Address, error) {
	made, response, err := p.api.FloatingIP.Create(ctx, hcloud.FloatingIPCreateOpts{
		Type: hcloud.FloatingIPTypeIPv4, HomeLocation: &hcloud.Location{Name: region},
		Description: new(owner.Description()), Labels: map[string]string{cloud.OwnerKey: owner.Digest()},
	})
	if err != nil {
		return cloud.Address{}, explain(response, err)
	}
	return address(made.FloatingIP), nil
}

func (p provider) Release(ctx context.Context, a cloud.Address) error {
	return cloud.UnlessGone(explain(p.api.FloatingIP.Delete(ctx, &hcloud.FloatingIP{ID: number(a.ID)})))
}

// address names an IPv6 network, a /64, by its first host.
func address(ip *hcloud.FloatingIP) cloud.Address {
	addr, _ := netip.AddrFromSlice(ip.IP)
	if addr = addr.Unmap(); addr.Is6() {
		addr = addr.Next()
	}
	a := cloud.Address{IP: addr.String(), ID: strconv.FormatInt(ip.ID, 10), Owner: ip.Labels[cloud.OwnerKey]}
	if ip.HomeLocation != nil {
		a.Region = ip.HomeLocation.Name
	}
	if ip.Server != nil {
		a.Machine = cloud.Machine("hcloud://" + strconv.FormatInt(ip.Server.ID, 10))
	}
	return a
}

// number gives 0, which names nothing, for an ID that is not Hetzner's.
func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}

func action(a *hcloud.Action, response *hcloud.Response, err error) (cloud.Action, error) {
	switch a, err = found(a, response, err); {
	case err != nil:
		return cloud.Action{}, err
	case a.Status == hcloud.ActionStatusError:
		return cloud.Action{}, cloud.Errorf(cloud.Failed, "%s's action failed: %.300s", name, a.ErrorMessage)
	case a.Status == hcloud.ActionStatusSuccess:
		return cloud.Action{ID: strconv.FormatInt(a.ID, 10), State: cloud.Finished}, nil
	}
	return cloud.Action{ID: strconv.FormatInt(a.ID, 10), State: cloud.Started}, nil
}

// found undoes the SDK's habit of answering not_found with nothing.
func found[T any](value *T, response *hcloud.Response, err error) (*T, error) {
	if err == nil && value == nil {
		return nil, cloud.Errorf(cloud.Gone, "%s answered 404: not_found", name)
	}
	return value, explain(response, err)
}

func explain(response *hcloud.Response, err error) error {
	if err == nil {
		return nil
	}
	if response == nil || response.Response == nil {
		return cloud.Unanswered(name, err)
	}
	if refusal, ok := errors.AsType[hcloud.Error](err); ok {
		return cloud.Answered(name, response.StatusCode, string(refusal.Code)+": "+refusal.Message)
	}
	return cloud.Answered(name, response.StatusCode, err.Error())
}
