package route53

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"keelson.dev/keelson/services/dns/internal/provider"
)

// The page sizes for a whole zone, which is the largest there is, and for one name.
const listPage, namePage = 300, 20

type zone struct {
	client
	id, name string
}

func (z *zone) Name() string { return z.name }

func (z *zone) Read(ctx context.Context, name string) (provider.Entry, error) {
	records := provider.Records{}
	for _, at := range []string{name, provider.MarkerName(z.name, name)} {
		if _, err := z.scan(ctx, records, at); err != nil {
			return provider.Entry{}, err
		}
	}
	return records.Entry(z.name, name), nil
}

func (z *zone) List(ctx context.Context) (listing provider.Listing, err error) {
	listing.Records = provider.Records{}
	listing.Calls, err = z.scan(ctx, listing.Records, "")
	return listing, err
}

// scan adds the sets at one name, or all if it is empty. Pages follow a cursor, so none is skipped.
func (z *zone) scan(ctx context.Context, into provider.Records, only string) (calls int, err error) {
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &z.id, MaxItems: aws.Int32(listPage)}
	if only != "" {
		in.StartRecordName, in.MaxItems = escapedName(only), aws.Int32(namePage)
	}
	for calls = 1; calls*listPage <= provider.MaxListed; calls++ {
		out, err := z.api.ListResourceRecordSets(ctx, in)
		if err != nil {
			return calls, explain(err)
		}
		for _, set := range out.ResourceRecordSets {
			if only == "" || plainName(set.Name) == only {
				add(into, set)
			}
		}
		if !out.IsTruncated || only != "" && plainName(out.NextRecordName) != only {
			return calls, nil
		}
		in.StartRecordName, in.StartRecordType, in.StartRecordIdentifier = out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier
	}
	return calls, provider.ErrTooLarge
}

func add(into provider.Records, set types.ResourceRecordSet) {
	r := provider.Record{Name: plainName(set.Name), Type: string(set.Type), TTL: int32(aws.ToInt64(set.TTL))}
	if routed := set.AliasTarget != nil || set.SetIdentifier != nil || set.TrafficPolicyInstanceId != nil; routed {
		if slices.Contains([]string{provider.A, provider.AAAA, provider.CNAME}, r.Type) {
			into.Add(provider.Record{Name: r.Name, Type: provider.Special, Value: "an alias or a record with a routing policy"})
		}
		return
	}
	for _, value := range set.ResourceRecords {
		// A deletion must repeat the value as Route 53 spells it.
		r.Value, r.ID = aws.ToString(value.Value), aws.ToString(value.Value)
		into.Add(r)
	}
}

// Apply sends one transaction. DELETE fails unless the set is as it was read and CREATE fails if one
// exists, so the pair is a compare-and-swap, which UPSERT is not. The marker is swapped even when it
// stays the same, so that nothing is written to a name that has changed hands.
func (z *zone) Apply(ctx context.Context, changes []provider.Change) error {
	var swaps, overwrites []types.Change
	for _, change := range changes {
		for _, set := range change.Sets() {
			if set.Changed() || set.Type == provider.TXT {
				swaps = appendChange(appendChange(swaps, types.ChangeActionDelete, set.Before), types.ChangeActionCreate, set.After)
			}
			if len(set.After) == 0 {
				overwrites = appendChange(overwrites, types.ChangeActionDelete, set.Before)
			} else if set.Changed() {
				overwrites = appendChange(overwrites, types.ChangeActionUpsert, set.After)
			}
		}
	}
	err := z.send(ctx, swaps)
	if err == nil || len(changes) > 1 || !strings.Contains(err.Error(), "already exists") {
		return err
	}
	// Imitations of Route 53, such as moto, refuse to create a set that they have ever had. If the
	// name is still as it was read, nothing of anybody else's can have been the cause.
	if now, readErr := z.Read(ctx, changes[0].Name); readErr != nil || !reflect.DeepEqual(now, changes[0].Before) {
		return err
	}
	return z.send(ctx, overwrites)
}

func (z *zone) send(ctx context.Context, changes []types.Change) error {
	if _, err := z.api.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &z.id, ChangeBatch: &types.ChangeBatch{Changes: changes}}); err != nil {
		return explain(err)
	}
	return nil
}

func appendChange(changes []types.Change, action types.ChangeAction, records []provider.Record) []types.Change {
	if len(records) == 0 {
		return changes
	}
	first := records[0]
	set := &types.ResourceRecordSet{Name: escapedName(first.Name), Type: types.RRType(first.Type), TTL: aws.Int64(int64(first.TTL))}
	for _, r := range records {
		value := r.ID
		if value == "" {
			value = r.Data()
		}
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	}
	return append(changes, types.Change{Action: action, ResourceRecordSet: set})
}

// message finds the causes of a refused batch, which are not in the usual field.
func message(refusal smithy.APIError) string {
	if batch := (*types.InvalidChangeBatch)(nil); errors.As(refusal, &batch) && len(batch.Messages) > 0 {
		return strings.Join(batch.Messages, "; ")
	}
	return refusal.ErrorMessage()
}
