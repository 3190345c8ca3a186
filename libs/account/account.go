// Package account turns the provider that a spec names into credentials that may be used for it.
package account

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
)

// The types of account.
const (
	AWS          = "aws"
	Builtin      = "builtin"
	Cloudflare   = "cloudflare"
	DigitalOcean = "digitalocean"
	Hetzner      = "hetzner"
	RFC2136      = "rfc2136"
)

// The keys of a Provider's Secret.
const (
	Token           = "token"
	AccessKeyID     = "accessKeyID"
	SecretAccessKey = "secretAccessKey"
	SessionToken    = "sessionToken"
	TSIGKeyName     = "tsigKeyName"
	TSIGSecret      = "tsigSecret"
	TSIGAlgorithm   = "tsigAlgorithm"
)

// Account is all that it takes to call a provider.
type Account struct {
	Type string
	// Endpoint is empty for the provider's usual one.
	Endpoint string
	// Role is an AWS role to assume.
	Role string
	// Credentials has every key that the type requires. It is empty for the operator's AWS
	// account, whose credentials come from the SDK's usual chain.
	Credentials Credentials
	// HTTP spends the account's rate budget, and must carry every call to it.
	HTTP *http.Client
}

// Credentials are secret values by key. They print as nothing.
type Credentials map[string]string

// Format keeps the values out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(credentials)") }

// MarshalJSON keeps the values out of structured logs.
func (Credentials) MarshalJSON() ([]byte, error) { return []byte(`"(credentials)"`), nil }

// ID is the same for the same endpoint, role and credentials, and reveals none of them. Clients
// and caches are kept under it.
func (a Account) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", a.Type, a.Endpoint, a.Role, map[string]string(a.Credentials)))
	return hex.EncodeToString(sum[:12])
}
