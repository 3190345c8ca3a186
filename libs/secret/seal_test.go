package secret_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

func TestASecretOpensOnlyUnderItsOwnNameAndKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seal.keys")
	keys, err := secret.CreateKeyring(path)
	if err != nil {
		t.Fatal(err)
	}
	again, _ := secret.CreateKeyring(path)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || again.Current() != keys.Current() {
		t.Errorf("the file has the mode %v, and was replaced: %v", info.Mode(), again.Current() != keys.Current())
	}
	key := api.Key{Kind: secret.Kind, Cluster: "prod", Namespace: "web", Name: "deleted"}
	sealed, err := secret.Seal(keys.Current(), key, secret.Values{"token": []byte("hunter2")})
	if err != nil {
		t.Fatal(err)
	}
	msg := sealed.Msg(key)
	read, err := secret.Parse(bus.Entry{Subject: msg.Subject, Data: msg.Data, Seq: 1})
	if err != nil || read.Key != key || read.Tombstone {
		t.Fatalf("read %+v, %v", read, err)
	}
	values, err := keys.Open(key, read.Sealed)
	if string(values["token"]) != "hunter2" || strings.Contains(fmt.Sprintf("%s %v %#v", values, values, values), "token") {
		t.Errorf("opened %q, printed as %v, %v", values["token"], values, err)
	}

	for _, other := range []api.Key{key.Sibling(secret.Kind, "b"), {Kind: secret.Kind, Cluster: "prod", Namespace: "b", Name: key.Name}, {Kind: secret.Kind, Cluster: "b", Namespace: "web", Name: key.Name}} {
		if _, err := keys.Open(other, sealed); err == nil {
			t.Errorf("it opened as %s", other)
		}
	}
	stranger, _ := secret.NewKeyring()
	if _, err := stranger.Open(key, sealed); err == nil || !strings.Contains(err.Error(), keys.Current()) {
		t.Errorf("another keyring gave %v", err)
	}
	if _, err := secret.Seal(keys.Current(), key, secret.Values{"large": make([]byte, secret.MaxBytes)}); err == nil {
		t.Error("a Secret above the limit was sealed")
	}
}

func TestAKeyringAsWindowsSavesIt(t *testing.T) {
	keys, _ := secret.NewKeyring()
	read, err := secret.ParseKeyring("\ufeff" + strings.ReplaceAll(keys.Export()+"\n", "\n", "\r\n"))
	if err != nil || read.Current() != keys.Current() {
		t.Errorf("got %v", err)
	}
}
