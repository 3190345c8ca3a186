//go:build e2e

package route53_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/account/awsconfig"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/services/dns/internal/provider/route53"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2EConformsOnMoto(t *testing.T) {
	moto, err := peer.StartMoto(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer moto.Kill()
	a := providertest.HTTP(account.AWS, moto.URL)
	cfg, err := awsconfig.Load(t.Context(), a, "")
	if err != nil {
		t.Fatal(err)
	}
	api := sdk.NewFromConfig(cfg)
	made, err := api.CreateHostedZone(t.Context(), &sdk.CreateHostedZoneInput{Name: aws.String(providertest.Zone), CallerReference: aws.String("suite")})
	if err != nil {
		t.Fatal(err)
	}
	// Swaps stays off, as moto lets CREATE succeed over an existing set.
	providertest.Run(t, route53.Driver, providertest.Backend{Account: a, Hand: motoHand{t, api, made.HostedZone.Id}, ZoneID: *made.HostedZone.Id})
}

type motoHand struct {
	t    *testing.T
	api  *sdk.Client
	zone *string
}

func (h motoHand) change(action types.ChangeAction, set *types.ResourceRecordSet) {
	batch := &types.ChangeBatch{Changes: []types.Change{{Action: action, ResourceRecordSet: set}}}
	if _, err := h.api.ChangeResourceRecordSets(h.t.Context(), &sdk.ChangeResourceRecordSetsInput{HostedZoneId: h.zone, ChangeBatch: batch}); err != nil {
		h.t.Error(err)
	}
}

func (h motoHand) set(name, typ string) *types.ResourceRecordSet {
	for pages := sdk.NewListResourceRecordSetsPaginator(h.api, &sdk.ListResourceRecordSetsInput{HostedZoneId: h.zone}); pages.HasMorePages(); {
		page, err := pages.NextPage(h.t.Context())
		if err != nil {
			h.t.Error(err)
			break
		}
		for _, set := range page.ResourceRecordSets {
			if strings.ReplaceAll(*set.Name, `\052`, "*") == name+"." && string(set.Type) == typ {
				return &set
			}
		}
	}
	return &types.ResourceRecordSet{Name: aws.String(strings.ReplaceAll(name, "*", `\052`) + "."), Type: types.RRType(typ)}
}

func (h motoHand) Add(name, typ, value string, ttl int) {
	set := h.set(name, typ)
	set.TTL, set.ResourceRecords = aws.Int64(int64(ttl)), append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	h.change(types.ChangeActionUpsert, set)
}

func (h motoHand) Remove(name, typ string) { h.change(types.ChangeActionDelete, h.set(name, typ)) }

func (h motoHand) Values(name, typ string) (values []string) {
	for _, r := range h.set(name, typ).ResourceRecords {
		values = append(values, *r.Value)
	}
	slices.Sort(values)
	return values
}
