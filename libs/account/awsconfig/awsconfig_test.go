package awsconfig_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/account/awsconfig"
)

// recorder notes the host, key and region of each call. It lets a role be assumed and fails all else.
type recorder struct{ calls []string }

var scope = regexp.MustCompile(`Credential=(\w+)/\d+/([\w-]+)`)

func (rec *recorder) RoundTrip(r *http.Request) (*http.Response, error) {
	signed := scope.FindStringSubmatch(r.Header.Get("Authorization"))
	rec.calls = append(rec.calls, fmt.Sprint(r.URL.Host, " ", signed[1], " ", signed[2]))
	status, reply := http.StatusServiceUnavailable, ""
	if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "Action=AssumeRole") {
		status, reply = http.StatusOK, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestEachAccountSignsWithItsOwnKeysAndCallsOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[default]\nregion = eu-north-1\nmax_attempts = 5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": "OPERATOR", "AWS_SECRET_ACCESS_KEY": "s", "AWS_ENDPOINT_URL_STS": "http://operator.invalid",
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	keys := account.Credentials{account.AccessKeyID: "TENANT", account.SecretAccessKey: "s"}
	for name, c := range map[string]struct {
		account account.Account
		region  string
		want    []string
	}{
		"operator":          {account.Account{}, "", []string{"operator.invalid OPERATOR eu-north-1"}},
		"tenant":            {account.Account{Credentials: keys}, "", []string{"sts.us-east-1.amazonaws.com TENANT us-east-1"}},
		"tenant's endpoint": {account.Account{Credentials: keys, Endpoint: "http://tenant.invalid"}, "eu-west-1", []string{"tenant.invalid TENANT eu-west-1"}},
		"role": {
			account.Account{Credentials: keys, Endpoint: "http://tenant.invalid", Role: "arn:aws:iam::123456789012:role/r"}, "eu-west-1",
			[]string{"tenant.invalid TENANT eu-west-1", "tenant.invalid ROLE eu-west-1"},
		},
	} {
		rec := &recorder{}
		c.account.HTTP = &http.Client{Transport: rec}
		cfg, err := awsconfig.Load(t.Context(), c.account, c.region)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if _, err := sts.NewFromConfig(cfg).GetCallerIdentity(t.Context(), nil); err == nil || !slices.Equal(rec.calls, c.want) {
			t.Errorf("%s: made the calls %q and got %v, want %q and an error", name, rec.calls, err, c.want)
		}
	}
}

func TestHalfAKeyOrABadRegionIsRefused(t *testing.T) {
	half := account.Account{Credentials: account.Credentials{account.AccessKeyID: "TENANT"}}
	for region, want := range map[string]string{"eu-west-1": account.SecretAccessKey, "example.com/": "is not an AWS region"} {
		if _, err := awsconfig.Load(t.Context(), half, region); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", region, err, want)
		}
	}
}
