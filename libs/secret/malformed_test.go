package secret_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

func TestWhatIsNoKeyIsRefusedAndNeverQuoted(t *testing.T) {
	keys, err := secret.NewKeyring()
	if err != nil {
		t.Fatal(err)
	}
	name, long := api.Key{Kind: secret.Kind, Cluster: "c", Namespace: "n", Name: "s"}, strings.Repeat("X", 200)

	// A producer that did not seal its Secret, which happens to have a value under "key".
	m, err := secret.Parse(bus.Entry{Subject: secret.Subject(name), Seq: 1, Data: []byte(`{"key":"hunter2"}`)})
	if err != nil || m.Sealed.Key != "" {
		t.Errorf("read as %+v, %v", m, err)
	}
	if _, err := keys.Open(name, secret.Sealed{Key: "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("opening gave %v", err)
	}

	sealed, err := secret.Seal(keys.Current(), name, secret.Values{"a": nil})
	if err != nil {
		t.Fatal(err)
	}
	sealed.Sender = long
	if _, err := keys.Open(name, sealed); err == nil {
		t.Error("it opened with another sender")
	}
	if _, err := secret.Seal(long, name, nil); err == nil {
		t.Error("it was sealed to what is no key")
	}
}
