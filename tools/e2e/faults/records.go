package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/rfc2136"
)

// Records is dns's workload, on an RFC 2136 server whose key is a sealed Secret. Steady records are
// never changed, changing ones get new addresses and bad intents, and the others are also renamed
// and deleted.
type Records struct {
	Server *rfc2136.Server
	// Binary replaces keelson-dns.
	Binary string
	// Lasting leaves out the records that come and go.
	Lasting bool
}

const (
	zone        = "records.test"
	decoy       = "decoy." + zone
	ofEachClass = 6
)

// Open implements Workload.
func (r *Records) Open(context.Context, *Trial) (_ []Program, err error) {
	if r.Server, err = rfc2136.Start(peer.FreeAddress(), zone); err != nil {
		return nil, err
	}
	r.Server.SetLatency(10 * time.Millisecond)
	r.Server.Add(decoy, "A", "192.0.2.255", 60)
	return []Program{r.Program()}, nil
}

// Program returns how dns is run.
func (r *Records) Program() Program {
	return Program{Binary: cmp.Or(r.Binary, "keelson-dns"), Replicas: 3, Args: []string{"--dns=", "--dns-drift-interval=2s"}}
}

// Close implements Workload.
func (r *Records) Close() { r.Server.Close() }

// Record returns a DNSRecord with one address.
func Record(provider, name, recordName string, host int) *v1alpha1.DNSRecord {
	return &v1alpha1.DNSRecord{Metadata: &v1alpha1.ObjectMeta{Name: name}, Spec: &v1alpha1.DNSRecordSpec{
		Provider: provider, Zone: zone, RecordName: recordName, Addresses: []string{fmt.Sprintf("198.18.%d.%d", host/256%256, host%256)},
	}}
}

// Prepare implements Workload.
func (r *Records) Prepare(ctx context.Context, t *Trial) error {
	name := &v1alpha1.ObjectMeta{Name: "server"}
	err := errors.Join(
		t.State(ctx, &v1alpha1.Secret{Metadata: name, StringData: map[string]string{account.TSIGKeyName: r.Server.KeyName, account.TSIGSecret: r.Server.Secret}}),
		t.Apply(ctx, &v1alpha1.Provider{Metadata: name, Spec: &v1alpha1.ProviderSpec{
			Type: account.RFC2136, Endpoint: r.Server.Address, SecretRef: &v1alpha1.SecretReference{Name: "server"},
		}}))
	for i := range 2 * ofEachClass {
		name := fmt.Sprint([]string{"steady-", "changing-"}[i%2], i/2)
		err = errors.Join(err, t.Apply(ctx, Record("server", name, name, i)))
	}
	return err
}

// Step implements Workload.
func (r *Records) Step(ctx context.Context, t *Trial, rng *rand.Rand) error {
	i, host := rng.IntN(ofEachClass), rng.IntN(1000)
	changing := Record("server", fmt.Sprint("changing-", i), fmt.Sprint("changing-", i), host)
	passing := Record("server", fmt.Sprint("passing-", i), fmt.Sprint("passing-", i, "-", host%2), host)
	switch dice := rng.IntN(10); {
	case dice < 5 || r.Lasting:
		return t.Apply(ctx, changing)
	case dice < 6:
		return t.Spoil(ctx, t.Key(changing))
	case dice < 7:
		return t.Delete(ctx, t.Key(passing))
	}
	return t.Apply(ctx, passing)
}

// Check implements Workload.
func (r *Records) Check(_ context.Context, _ *Trial, records []*bus.Record) (err error) {
	for _, call := range r.Server.Calls(rfc2136.Update) {
		for _, c := range call.Changes {
			touched := c.Name == decoy || (strings.HasPrefix(c.Name, "steady-") && len(c.Before) > 0)
			if emptied := strings.HasPrefix(c.Name, "changing-") && len(c.After) == 0; touched || emptied {
				return Violated("at %s, %s went from %v to %v", call.Time.Format("15:04:05.000"), c.Name, c.Before, c.After)
			}
		}
	}
	left := slices.DeleteFunc(r.Server.Names(zone), func(name string) bool { return name == zone || name == decoy })
	for _, rec := range records {
		record, ok := rec.Object.(*v1alpha1.DNSRecord)
		if !ok || record.GetSpec().GetProvider() != "server" || rec.Key.Cluster != api.DefaultCluster {
			continue
		}
		name := record.GetSpec().GetRecordName() + "." + zone
		if got := r.Server.Values(name, "A"); !slices.Equal(got, record.GetSpec().GetAddresses()) {
			err = errors.Join(err, fmt.Errorf("%s wants %v, and the server has %v", rec.Key, record.GetSpec().GetAddresses(), got))
		}
		// Its ownership marker lies below it.
		left = slices.DeleteFunc(left, func(n string) bool { return n == name || strings.HasSuffix(n, "."+name) })
	}
	if len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("leaked: %v", left))
	}
	return err
}
