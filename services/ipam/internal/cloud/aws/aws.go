// Package aws provides EC2's Elastic IP addresses.
package aws

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/account/awsconfig"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

const name = "AWS"

// Rules are EC2's. An address's region is its network border group.
var Rules = cloud.Rules{
	Machines:  regexp.MustCompile(`^aws:///i-[0-9a-f]+$`),
	Exclusive: true, Displaces: true, Regional: true, Lag: 10 * time.Second,
}

type provider struct {
	api    *ec2.Client
	region string

	mu sync.Mutex
	// instances has the instance, or nothing, of each interface that an address was shown on alone.
	instances map[string]*string
}

// New returns the provider for one region of an account.
func New(ctx context.Context, a account.Account, region string) (cloud.Provider, error) {
	if region == "" {
		return nil, errors.New("a region is required, as AWS has an API for each")
	}
	cfg, err := awsconfig.Load(ctx, a, region)
	if err != nil {
		return nil, err
	}
	return &provider{api: ec2.NewFromConfig(cfg), region: region, instances: map[string]*string{}}, nil
}

func (p *provider) List(ctx context.Context, _ bool) ([]cloud.Address, error) {
	all, err := p.describeAll(ctx, nil)
	if err != nil {
		return nil, err
	}
	var addresses []cloud.Address
	for _, a := range all {
		if a.PublicIp != nil {
			addresses = append(addresses, p.address(a))
		}
	}
	return addresses, nil
}

func (p *provider) Get(ctx context.Context, a cloud.Address) (cloud.Address, error) {
	found, err := p.describe(ctx, a)
	return p.address(found), err
}

func (p *provider) describe(ctx context.Context, a cloud.Address) (types.Address, error) {
	found, err := p.describeAll(ctx, []string{a.ID})
	if err != nil {
		return types.Address{}, err
	}
	if len(found) == 0 {
		return types.Address{}, cloud.Errorf(cloud.Gone, "%s has no address %s", name, a.IP)
	}
	return found[0], nil
}

// describeAll fills in the instance where an address is shown with its interface alone, as servers
// that imitate EC2 show it. Each such interface is asked about once.
func (p *provider) describeAll(ctx context.Context, ids []string) ([]types.Address, error) {
	out, err := p.api.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{AllocationIds: ids})
	if err != nil {
		return nil, explain(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range out.Addresses {
		a := &out.Addresses[i]
		id := aws.ToString(a.NetworkInterfaceId)
		if id == "" || aws.ToString(a.InstanceId) != "" {
			continue
		}
		if _, asked := p.instances[id]; !asked {
			found, err := p.interfaces(ctx, "network-interface-id", id)
			if err != nil {
				return nil, err
			}
			if p.instances[id] = nil; len(found) == 1 && found[0].Attachment != nil {
				p.instances[id] = found[0].Attachment.InstanceId
			}
		}
		a.InstanceId = p.instances[id]
	}
	return out.Addresses, nil
}

func (p *provider) interfaces(ctx context.Context, filter, value string) ([]types.NetworkInterface, error) {
	out, err := p.api.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: []types.Filter{{Name: &filter, Values: []string{value}}}})
	if err != nil {
		return nil, explain(err)
	}
	return out.NetworkInterfaces, nil
}

// Assign names the primary interface, as an instance with several cannot be named itself.
func (p *provider) Assign(ctx context.Context, a cloud.Address, to cloud.Machine) (cloud.Action, error) {
	interfaces, err := p.interfaces(ctx, "attachment.instance-id", to.ID())
	if err != nil {
		return cloud.Action{}, cloud.Before("reading the instance's interfaces", err)
	}
	i := slices.IndexFunc(interfaces, func(n types.NetworkInterface) bool {
		return n.Attachment != nil && aws.ToInt32(n.Attachment.DeviceIndex) == 0 && aws.ToInt32(n.Attachment.NetworkCardIndex) == 0
	})
	if i < 0 {
		return cloud.Action{}, cloud.Errorf(cloud.Conflict, "%s has no instance %s in %s", name, to.ID(), p.region)
	}
	primary := interfaces[i]
	// An association without an allocation is the instance's own public address, which gives way.
	if held := primary.Association; held != nil && aws.ToString(held.AllocationId) != "" {
		if *held.AllocationId == a.ID {
			return cloud.Action{State: cloud.Confirmed}, nil
		}
		return cloud.Action{}, cloud.Errorf(cloud.Conflict, "the instance has the Elastic IP %s, which would be displaced", aws.ToString(held.PublicIp))
	}
	_, err = p.api.AssociateAddress(ctx, &ec2.AssociateAddressInput{
		AllocationId: &a.ID, NetworkInterfaceId: primary.NetworkInterfaceId, AllowReassociation: new(a.Machine != ""),
	})
	return cloud.Action{State: cloud.Confirmed}, explain(err)
}

func (p *provider) Detach(ctx context.Context, a cloud.Address) (cloud.Action, error) {
	found, err := p.describe(ctx, a)
	switch holder := p.address(found).Machine; {
	case err != nil:
		return cloud.Action{}, cloud.Before("reading the association", err)
	case holder == "":
	case holder != a.Machine:
		return cloud.Action{}, cloud.Errorf(cloud.Conflict, "the address has moved to %s", holder.ID())
	default:
		_, err = p.api.DisassociateAddress(ctx, &ec2.DisassociateAddressInput{AssociationId: found.AssociationId})
	}
	return cloud.Action{State: cloud.Confirmed}, explain(err)
}

// Running has nothing to ask, as EC2 answers when it is done.
func (*provider) Running(context.Context, cloud.Address, string) (bool, error) { return false, nil }

func (p *provider) Allocate(ctx context.Context, _ string, owner cloud.Owner) (cloud.Address, error) {
	tags := []types.Tag{{Key: new(cloud.OwnerKey), Value: new(owner.Digest())}, {Key: new("Name"), Value: new(owner.Description())}}
	out, err := p.api.AllocateAddress(ctx, &ec2.AllocateAddressInput{
		Domain: types.DomainTypeVpc, TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeElasticIp, Tags: tags}},
	})
	if err != nil {
		return cloud.Address{}, explain(err)
	}
	return p.address(types.Address{PublicIp: out.PublicIp, AllocationId: out.AllocationId, NetworkBorderGroup: out.NetworkBorderGroup, Tags: tags}), nil
}

func (p *provider) Release(ctx context.Context, a cloud.Address) error {
	_, err := p.api.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &a.ID})
	return cloud.UnlessGone(explain(err))
}

func (p *provider) address(in types.Address) cloud.Address {
	a := cloud.Address{IP: aws.ToString(in.PublicIp), ID: aws.ToString(in.AllocationId), Region: cmp.Or(aws.ToString(in.NetworkBorderGroup), p.region)}
	// A NAT gateway or a load balancer holds its address by an interface alone.
	if holder := cmp.Or(aws.ToString(in.InstanceId), aws.ToString(in.NetworkInterfaceId), aws.ToString(in.AssociationId)); holder != "" {
		a.Machine = cloud.Machine("aws:///" + holder)
	}
	for _, tag := range in.Tags {
		if aws.ToString(tag.Key) == cloud.OwnerKey {
			a.Owner = aws.ToString(tag.Value)
		}
	}
	return a
}

// EC2 sends most errors as 400, and throttling as 503, so the code says more than the status.
var kinds = map[string]cloud.Kind{
	"RequestLimitExceeded":               cloud.Throttled,
	"InvalidAllocationID.NotFound":       cloud.Gone,
	"InvalidAddress.NotFound":            cloud.Gone,
	"IncorrectInstanceState":             cloud.Conflict,
	"InvalidAssociationID.NotFound":      cloud.Conflict,
	"InvalidInstanceID":                  cloud.Conflict,
	"InvalidIPAddress.InUse":             cloud.Conflict,
	"InvalidNetworkInterfaceID.NotFound": cloud.Conflict,
	"Gateway.NotAttached":                cloud.Conflict,
	"Resource.AlreadyAssociated":         cloud.Conflict,
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	refusal, isAPI := errors.AsType[smithy.APIError](err)
	response, isHTTP := errors.AsType[*smithyhttp.ResponseError](err)
	if !isAPI || !isHTTP {
		return cloud.Unanswered(name, err)
	}
	// The encoded part is long, and differs each time.
	message, _, _ := strings.Cut(refusal.ErrorMessage(), " Encoded authorization failure message")
	e := cloud.Answered(name, response.HTTPStatusCode(), refusal.ErrorCode()+": "+message)
	if kind, known := kinds[refusal.ErrorCode()]; known {
		e.Kind = kind
	} else if e.Kind == cloud.Gone {
		e.Kind = cloud.Refused
	}
	return e
}
