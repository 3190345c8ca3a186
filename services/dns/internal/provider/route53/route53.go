// Package route53 keeps records in Amazon Route 53's hosted zones.
package route53

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/account/awsconfig"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// Driver keeps a request within 1,000 values and 32,000 characters. A change repeats the old values
// beside the new, and an IPv6 address has up to 39 characters.
var Driver = provider.Driver{
	Limits:  provider.Limits{PerType: 400, PerName: 400, Batch: 800, ListCalls: 50},
	Connect: connect,
}

type client struct{ api *route53.Client }

func connect(ctx context.Context, a account.Account) (provider.Provider, error) {
	cfg, err := awsconfig.Load(ctx, a, "")
	if err != nil {
		return nil, err
	}
	return client{route53.NewFromConfig(cfg)}, nil
}

func (c client) Open(ctx context.Context, name string) (provider.Zone, error) {
	if dnsname.IsZoneID(name) {
		out, err := c.api.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: aws.String(path.Base(name))})
		if err != nil {
			return nil, explain(err)
		}
		if out.HostedZone == nil {
			return nil, errors.New("the endpoint did not answer as Route 53 does")
		}
		return &zone{c, path.Base(name), plainName(out.HostedZone.Name)}, nil
	}
	// The list starts at the name, so zones that share it come first.
	out, err := c.api.ListHostedZonesByName(ctx, &route53.ListHostedZonesByNameInput{DNSName: aws.String(name + "."), MaxItems: aws.Int32(10)})
	if err != nil {
		return nil, explain(err)
	}
	var ids []string
	for _, z := range out.HostedZones {
		if plainName(z.Name) == name {
			ids = append(ids, aws.ToString(z.Id))
		}
	}
	switch len(ids) {
	case 0:
		return nil, provider.ErrNoZone
	case 1:
		return &zone{c, path.Base(ids[0]), name}, nil
	}
	return nil, provider.Ambiguous(ids)
}

// plainName undoes Route 53's octal escape of the one special character that our names can have.
func plainName(name *string) string {
	return strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(aws.ToString(name), `\052`, "*"), "."))
}

func escapedName(name string) *string {
	return aws.String(strings.ReplaceAll(name, "*", `\052`) + ".")
}

// busy is Route 53's demand for a pause, which comes as HTTP 400 and without a duration.
type busy struct{ code string }

func (b busy) Error() string           { return "Route 53 asks for a pause (" + b.code + ")" }
func (busy) RetryAfter() time.Duration { return time.Second }

func explain(err error) error {
	var refusal smithy.APIError
	switch {
	case !errors.As(err, &refusal):
		return provider.Steady(err)
	case refusal.ErrorCode() == "NoSuchHostedZone":
		return provider.ErrNoZone
	case refusal.ErrorCode() == "Throttling", refusal.ErrorCode() == "PriorRequestNotComplete":
		return busy{refusal.ErrorCode()}
	}
	// After its first line, a complaint about the signature repeats the request, with the session token.
	cause, _, _ := strings.Cut(message(refusal), "\n")
	return fmt.Errorf("AWS answered %.100s: %.500s", refusal.ErrorCode(), cause)
}
