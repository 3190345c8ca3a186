package backup

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOneSecretSealedToAStrangersKeyDoesNotStopARestore(t *testing.T) {
	t.Parallel()
	ctx, dir := bustest.Context(t), t.TempDir()
	opts := Options{Path: filepath.Join(dir, "backup"), SealKeys: filepath.Join(dir, "seal.keys")}
	from, to := client.New(bustest.Start(t, 1).Connect()), client.New(bustest.Start(t, 1).Connect())
	own, other := must(secret.CreateKeyring(opts.SealKeys)).Current(), must(secret.NewKeyring()).Current()
	must(from.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error { inst.ID, inst.SealKey = "id", own; return nil }))
	for namespace, sealKey := range map[string]string{"careful": own, "careless": other} {
		key := api.Key{Kind: secret.Kind, Cluster: "c", Namespace: namespace, Name: "s"}
		must(from.Conn.Append(ctx, must(secret.Seal(sealKey, key, nil)).Msg(key)))
	}
	must(Take(ctx, from, opts))

	if _, err := Restore(ctx, to, Options{Path: opts.Path, SealKeys: filepath.Join(dir, "absent")}); err == nil || !strings.Contains(err.Error(), "not at hand") {
		t.Errorf("without the installation's key: %v", err)
	}
	if s, err := Restore(ctx, to, opts); err != nil || !strings.Contains(s.Note, other) {
		t.Fatalf("with it: %+v, %v", s, err)
	}
	if secrets := must(to.List(ctx, api.Key{Kind: secret.Kind})); len(secrets) != 2 {
		t.Errorf("restored: %v", secrets)
	}
}

func TestAnIntentThatIsAcknowledgedAroundARestoreIsNotBuriedByIt(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		ctx, opts := bustest.Context(t), Options{Path: filepath.Join(t.TempDir(), "backup")}
		from, to := client.New(bustest.Start(t, 1).Connect()), client.New(servers.Connect())
		key := api.Key{Kind: "dnsrecord", Cluster: "c", Namespace: "n", Name: "www"}
		must(from.Conn.Append(ctx, bus.Intent{Key: key, Data: []byte("old")}.Msg()))
		must(Take(ctx, from, opts))

		// This is how an interrupted restore leaves things.
		must(to.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error { inst.ID, inst.Restoring = "id", true; return nil }))
		must(0, to.Conn.ShutIntents(ctx, true))
		bustest.Eventually(t, "a producer to be turned away", func() bool {
			short, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := to.Conn.Put(short, bus.Intent{Key: key}.Msg())
			return err != nil
		})
		acknowledged := make(chan error)
		go func() {
			_, err := to.Conn.Append(ctx, bus.Intent{Key: key, Data: []byte("new")}.Msg())
			acknowledged <- err
		}()
		must(Restore(ctx, to, opts))
		must(0, <-acknowledged)
		if history := must(to.History(ctx, key)); len(history) != 2 || string(history[1].Data) != "new" {
			t.Errorf("the intents are %+v", history)
		}
	})
}

func TestABackupReplacesNothingButAFile(t *testing.T) {
	t.Parallel()
	// A link is what /dev/stdout is.
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("elsewhere", link); err != nil {
		t.Fatal(err)
	}
	_, err := Take(bustest.Context(t), client.New(bustest.Start(t, 1).Connect()), Options{Path: link})
	if err == nil || must(os.Lstat(link)).Mode().IsRegular() {
		t.Errorf("the link was replaced: %v", err)
	}
}
