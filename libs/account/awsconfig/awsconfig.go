// Package awsconfig turns an AWS account into the configuration of the SDK's clients.
package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"keelson.dev/keelson/libs/account"
)

// A region becomes part of a host name, so it must be one label.
var regionName = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)

// Load returns the configuration for a region. An empty region, as for Route 53, means the
// operator's own for the operator's account, and otherwise us-east-1.
//
// An account with keys of its own sees nothing of the process's environment or files. The SDK's
// retries are off, as the runtime retries and a repeated call may allocate twice. Keep the result:
// it caches the credentials of an assumed role.
func Load(ctx context.Context, a account.Account, region string) (aws.Config, error) {
	if region != "" && !regionName.MatchString(region) {
		return aws.Config{}, fmt.Errorf("%.100q is not an AWS region, such as eu-west-1", region)
	}
	cfg, err := signIn(ctx, a)
	if err != nil {
		return aws.Config{}, err
	}
	cfg.Region = cmp.Or(region, cfg.Region, "us-east-1")
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	cfg.RetryMaxAttempts, cfg.RetryMode = 0, ""
	if a.HTTP != nil {
		cfg.HTTPClient = a.HTTP
	}
	if a.Endpoint != "" {
		// Without the sources, no endpoint that they name for one service can win over this one.
		cfg.BaseEndpoint, cfg.ConfigSources = &a.Endpoint, nil
	}
	if a.Role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), a.Role,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "keelson" }))
	}
	return cfg, nil
}

func signIn(ctx context.Context, a account.Account) (aws.Config, error) {
	if len(a.Credentials) == 0 {
		// The chain keeps its own HTTP client, as fetching credentials is no call to the account.
		cfg, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return aws.Config{}, fmt.Errorf("the operator's AWS configuration: %w", err)
		}
		return cfg, nil
	}
	id, secret := a.Credentials[account.AccessKeyID], a.Credentials[account.SecretAccessKey]
	if id == "" || secret == "" {
		return aws.Config{}, errors.New("the Secret of an aws Provider needs the keys " + account.AccessKeyID + " and " + account.SecretAccessKey)
	}
	return aws.Config{Credentials: credentials.NewStaticCredentialsProvider(id, secret, a.Credentials[account.SessionToken])}, nil
}
