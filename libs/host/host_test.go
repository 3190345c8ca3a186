package host_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
)

const marker = "hunter2-marker"

// signIn is a service that needs its object's account both to work and to clean up. It shows the
// length of the token, and the endpoint.
var signIn = host.Service{Name: "dns", Setup: func(env *host.Env) error {
	accounts := env.Accounts()
	use := func(_ context.Context, run *reconcile.Run[*v1alpha1.DNSRecord]) error {
		a, err := accounts.Resolve(run, run.Object.GetSpec().GetProvider())
		run.Object.Status.Published = &v1alpha1.PublishedRecord{Ttl: int32(len(a.Credentials[account.Token])), Zone: a.Endpoint}
		return err
	}
	reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.DNSRecord]{Reconcile: use, Cleanup: use})
	return nil
}}

func user(namespace, provider string) *v1alpha1.DNSRecord {
	return &v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: "user", Namespace: namespace},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: provider, Zone: "example.com", RecordName: "a", Addresses: []string{"192.0.2.1"}},
	}
}

func tenantAccount(t *testing.T) []api.Object {
	return hosttest.Objects(t, `
{kind: Secret, metadata: {name: token}, stringData: {token: "`+marker+`\n"}}
---
{kind: Provider, metadata: {name: mine}, spec: {type: digitalocean, endpoint: "http://127.0.0.1:1", secretRef: {name: token}}}`)
}

func awaitToken(s *hosttest.System, key api.Key, token string) {
	hosttest.Await(s, key, func(r *v1alpha1.DNSRecord) bool { return int(r.GetStatus().GetPublished().GetTtl()) == len(token) })
}

func scanAll(t *testing.T, s *hosttest.System, each func(bus.Stream, bus.Entry)) {
	for _, stream := range bus.Streams {
		err := s.Conn.Scan(bustest.Context(t), bus.Source{Stream: stream, Filter: ">", History: true}, func(e bus.Entry) error {
			each(stream, e)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestASecretAndItsProviderOutlastTheirLastUser(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Start(signIn)
	objects := tenantAccount(t)
	s.Converge(append(objects, user("", "mine"))...)
	sec, provider, record := s.Key(objects[0]), s.Key(objects[1]), s.Key(user("", ""))
	awaitToken(s, record, marker)
	scanAll(t, s, func(stream bus.Stream, e bus.Entry) {
		if strings.Contains(string(e.Data), marker) {
			t.Errorf("%s has the secret in the clear on %s", stream, e.Subject)
		}
	})
	s.AwaitReason(s.Publish(user("elsewhere", "mine"))[0].Key, "ProviderNotFound")

	s.Remove(sec)
	s.AwaitReason(provider, "SecretDeleted")
	if _, err := s.Delete(bustest.Context(t), provider); err != nil {
		t.Fatal(err)
	}
	if got := s.AwaitReason(provider, api.ReasonDeleting); !strings.Contains(got, "DNSRecord default/user") {
		t.Errorf("the Provider says %q", got)
	}
	s.Remove(record)
	s.AwaitReason(provider, api.ReasonDeleted)
	bustest.Eventually(t, "the Secret to be erased", func() bool {
		e, err := s.Conn.Last(bustest.Context(t), bus.Secrets, secret.Subject(sec))
		return err == nil && len(e.Data) == 0
	})
}

func TestASecretSurvivesTheLossOfItsStream(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	first := s.Start(signIn)
	objects := tenantAccount(t)
	s.Converge(append(objects, user("", "mine"))...)
	if err := s.Conn.JS.DeleteStream(bustest.Context(t), string(bus.Secrets)); err != nil {
		t.Fatal(err)
	}
	bustest.Eventually(t, "the Secret to be written again", func() bool {
		_, err := s.Get(bustest.Context(t), s.Key(objects[0]))
		return err == nil
	})
	first.Stop()
	s.Start(signIn)
	s.Converge(user("", "mine"))
}

func TestTheOperatorsAccountServesOnlyWhomAndWhatItIsTold(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Config.Accounts = account.Policy{
		Defaults: map[string]account.Account{
			account.DigitalOcean: {Type: account.DigitalOcean, Credentials: account.Credentials{account.Token: "operator"}},
			account.AWS:          {Type: account.AWS},
		},
		Tenants: account.Tenants{"default/trusted", "*/roles", "default/shadow"}, Roles: []string{"listed"},
	}
	s.Start(signIn)
	awaitToken(s, s.Publish(user("trusted", "digitalocean"))[0].Key, "operator")
	s.AwaitReason(s.Publish(user("stranger", "digitalocean"))[0].Key, "AccountNotAllowed")

	s.Publish(hosttest.Objects(t, `
{kind: Provider, metadata: {name: listed, namespace: roles}, spec: {type: aws, role: listed}}
---
{kind: Provider, metadata: {name: other, namespace: roles}, spec: {type: aws, role: other}}`)...)
	s.AwaitReason(s.Publish(user("roles", "other"))[0].Key, "RoleNotAllowed")
	s.AwaitReason(s.Publish(user("roles", "listed"))[0].Key, api.ReasonReconciled)

	// This Provider would send the operator's token to its endpoint. It is rejected, and its name
	// does not fall back to the operator's account either.
	bad := bus.NewMsg("keelson.intent.provider.default.shadow.digitalocean", []byte(`{"spec":{"type":"digitalocean","endpoint":"http://127.0.0.1:1"}}`))
	if _, err := s.Conn.Append(bustest.Context(t), bad); err != nil {
		t.Fatal(err)
	}
	s.AwaitReason(s.Publish(user("shadow", "digitalocean"))[0].Key, "ProviderNotReady")
}

func TestKeysRotateAndAServiceWithoutTheKeyDoesNotStart(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	first := s.Start(signIn)
	objects := tenantAccount(t)
	s.Converge(append(objects, user("", "mine"))...)
	first.Stop()

	keyless := s.Config
	keyless.SealKeys = filepath.Join(t.TempDir(), "absent")
	if err := host.New(keyless, signIn).Run(bustest.Context(t)); err == nil || !strings.Contains(err.Error(), "KEELSON_SEAL_KEYS") {
		t.Errorf("a service without the key gave %v", err)
	}

	old, _ := os.ReadFile(s.Config.SealKeys)
	next, _ := secret.NewKeyring()
	for _, keyring := range []string{next.Export() + string(old), next.Export()} {
		if err := os.WriteFile(s.Config.SealKeys, []byte(keyring), 0o600); err != nil {
			t.Fatal(err)
		}
		replica := s.Start(signIn)
		bustest.Eventually(t, "the Secret to be sealed to the new key", func() bool {
			e, _ := s.Conn.Last(bustest.Context(t), bus.Secrets, secret.Subject(s.Key(objects[0])))
			m, _ := secret.Parse(e)
			return m.Sealed.Key == next.Current()
		})
		s.Converge(user("", "mine"))
		replica.Stop()
	}
}

func TestAnIntentOnAMalformedSubjectIsReportedAndLaterRemoved(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Config.Retention = 500 * time.Millisecond
	events, err := s.Conn.NC.SubscribeSync("keelson.status.strayintent.>")
	if err != nil {
		t.Fatal(err)
	}
	s.Publish(user("", "builtin"))
	malformed := map[string]bool{"keelson.intent.DNSRecord.default.default.www": true, "keelson.intent.*.*.*.*": true, "keelson.intent": true}
	for subject := range malformed {
		if _, err := s.Conn.Append(bustest.Context(t), bus.NewMsg(subject, []byte("{}"))); err != nil {
			t.Fatal(err)
		}
	}
	s.Start(signIn)
	for len(malformed) > 0 {
		msg, err := events.NextMsg(bustest.Patience)
		if err != nil {
			t.Fatalf("%v were not reported: %v", malformed, err)
		}
		stray, _ := api.KindByToken("strayintent").Unmarshal(msg.Data)
		delete(malformed, stray.(*v1alpha1.StrayIntent).GetStatus().GetSubject())
	}
	bustest.Eventually(t, "only the real object to be left", func() bool {
		left := 0
		scanAll(t, s, func(stream bus.Stream, e bus.Entry) {
			if stream == bus.Intents || stream == bus.State || stream == bus.Status {
				left++
			}
		})
		return left == 3
	})
	if _, err := s.Get(bustest.Context(t), s.Key(user("", ""))); err != nil {
		t.Error(err)
	}
}

func TestTheFactsOfASilentClusterGoAway(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Config.ClusterRetention = 200 * time.Millisecond
	ctx := bustest.Context(t)
	for name, origin := range map[string]bus.Origin{"bridged": bus.Bridge, "direct": bus.Direct} {
		node := &v1alpha1.Node{Metadata: &v1alpha1.ObjectMeta{Name: name}}
		msg, _ := bus.FactMsg(api.KeyOf("gone", node), node, origin)
		if _, err := s.Conn.Append(ctx, msg); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.Conn.Append(ctx, bus.SyncMark("gone", true)); err != nil {
		t.Fatal(err)
	}
	s.Start(signIn)
	bustest.Eventually(t, "only the direct fact to be left", func() bool {
		nodes, _ := s.List(ctx, api.Key{Kind: "node"})
		return len(nodes) == 1 && nodes[0].Key.Name == "direct"
	})
	if clusters, err := s.Conn.Clusters(ctx); err != nil || len(clusters) != 1 || clusters[0].Synced {
		t.Errorf("the cluster must stay stale, and not look empty: %+v, %v", clusters, err)
	}
}
