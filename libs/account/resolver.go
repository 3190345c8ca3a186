package account

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/secret/vault"
)

const providerKind = "provider"

// keysOf lists the keys of each type's Secret: first those that it requires, then the others.
var keysOf = map[string][2][]string{
	AWS:          {{AccessKeyID, SecretAccessKey}, {SessionToken}},
	Cloudflare:   {{Token}},
	DigitalOcean: {{Token}},
	Hetzner:      {{Token}},
	RFC2136:      {{TSIGKeyName, TSIGSecret}, {TSIGAlgorithm}},
}

// Resolver is safe for concurrent use.
type Resolver struct {
	policy    Policy
	conn      *bus.Conn
	providers reconcile.Mirror[*v1alpha1.Provider]
	secrets   *vault.Vault

	mu sync.Mutex
	// announced has the Providers whose last intent is not a tombstone.
	announced map[api.Key]bool
	clients   map[string]usedClient
	swept     time.Time
}

type usedClient struct {
	*http.Client
	at time.Time
}

// clientLife is how long the client of credentials that nobody resolves any more is kept. What it
// has spent is in NATS, so a new one loses nothing.
const clientLife = time.Hour

// Watch declares the mirrors from which accounts are resolved.
func Watch(rt *reconcile.Runtime, policy Policy, secrets *vault.Vault) *Resolver {
	res := &Resolver{
		policy: policy, conn: rt.Conn, providers: reconcile.Watch[*v1alpha1.Provider](rt), secrets: secrets,
		announced: map[api.Key]bool{}, clients: map[string]usedClient{},
	}
	rt.Feed(bus.FeedConfig{
		Source: bus.Source{Stream: bus.Intents, Filter: bus.IntentSpace.Filter(api.Key{Kind: providerKind}), HeadersOnly: true},
		Handle: func(e bus.Entry) {
			in, err := bus.ParseIntent(e)
			if err != nil {
				return
			}
			res.mu.Lock()
			if delete(res.announced, in.Key); !e.Gone() && in.Op == bus.Apply {
				res.announced[in.Key] = true
			}
			res.mu.Unlock()
			rt.Changed(in.Key.Path())
		},
	})
	return res
}

// Resolve returns the account that the reader's object means by a name: the Provider of that name
// in its namespace, or else the operator's default account of that type. An error is one that the
// reconciler can return.
func (res *Resolver) Resolve(r reconcile.Reader, name string) (Account, error) {
	if name == Builtin {
		return Account{Type: Builtin}, nil
	}
	key := r.Key().Sibling(providerKind, name)
	if p := res.providers.Get(r, key); p != nil {
		if at := p.GetMetadata().GetDeletionTimestamp(); at != nil && r.Created().After(at.AsTime()) {
			return Account{}, reconcile.Waiting("ProviderDeleted", "%s is being deleted, and serves only the objects that it had; apply it again", key)
		}
		a, _, err := res.Of(r, p.GetSpec())
		return a, err
	}
	res.mu.Lock()
	announced := res.announced[key]
	res.mu.Unlock()
	// A Provider named after a type must not be passed over for the operator's account just
	// because it is a moment late, or has a mistake in it.
	if announced {
		return Account{}, reconcile.Waiting("ProviderNotReady", "%s has not been accepted yet; see its status", key)
	}
	typ := name
	if name == Route53 {
		typ = AWS
	}
	if _, isType := keysOf[typ]; !isType || typ == RFC2136 {
		types := append(slices.Sorted(maps.Keys(variables)), AWS, Builtin)
		return Account{}, reconcile.Waiting("ProviderNotFound", "%s is not there%s", key, api.DidYouMean(name, types))
	}
	return res.operators(r.Key(), typ, "")
}

// Of returns the account that a Provider of the reader's tenant describes, and whether its Secret
// has been deleted.
func (res *Resolver) Of(r reconcile.Reader, spec *v1alpha1.ProviderSpec) (a Account, secretDeleted bool, err error) {
	name := spec.GetSecretRef().GetName()
	if name == "" {
		a, err = res.operators(r.Key(), spec.GetType(), spec.GetRole())
		return a, false, err
	}
	values, secretDeleted, err := res.secrets.Open(r, name)
	if err != nil {
		return a, false, err
	}
	a = Account{Type: spec.GetType(), Endpoint: spec.GetEndpoint(), Role: spec.GetRole(), Credentials: Credentials{}}
	keys := keysOf[a.Type]
	for i, key := range slices.Concat(keys[0], keys[1]) {
		// A value that was piped into base64 mostly ends in a line break.
		if value := strings.TrimSpace(string(values[key])); value != "" {
			a.Credentials[key] = value
		} else if i < len(keys[0]) {
			return Account{}, false, reconcile.Waiting("SecretIncomplete", "%s has no key %q; the type %s needs %s",
				r.Key().Sibling(secret.Kind, name), key, a.Type, strings.Join(keys[0], " and "))
		}
	}
	return res.withClient(a), secretDeleted, nil
}

func (res *Resolver) operators(user api.Key, typ, role string) (Account, error) {
	a, has := res.policy.Defaults[typ]
	switch {
	case !has:
		return a, reconcile.Waiting("ProviderNotFound", "there is no %s account: make a Provider with a secretRef in the namespace %s, or start the service with %s",
			typ, user.Namespace, variables[typ][0])
	case !res.policy.Tenants.Include(user):
		return Account{}, reconcile.Waiting("AccountNotAllowed", "the operator's %s account does not serve %s: make a Provider with a secretRef, "+
			"or have the operator add it to --default-account-tenants", typ, user.Tenant())
	case role != "" && !slices.Contains(res.policy.Roles, role):
		return Account{}, reconcile.Stalled("RoleNotAllowed", "the operator's account may not assume %s; have the operator add it to --assumable-roles", role)
	}
	a.Role = role
	return res.withClient(a), nil
}

func (res *Resolver) withClient(a Account) Account {
	id := a.ID()
	res.mu.Lock()
	defer res.mu.Unlock()
	now := time.Now()
	if a.HTTP = res.clients[id].Client; a.HTTP == nil {
		a.HTTP = newClient(res.conn, a, res.policy.Limits)
	}
	res.clients[id] = usedClient{a.HTTP, now}
	if now.Sub(res.swept) > clientLife {
		res.swept = now
		maps.DeleteFunc(res.clients, func(_ string, c usedClient) bool { return now.Sub(c.at) > clientLife })
	}
	return a
}
