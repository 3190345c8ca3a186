package backup

import (
	"bytes"
	"path/filepath"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
)

func TestBulkyDataIsRestored(t *testing.T) {
	t.Parallel()
	ctx, dir := bustest.Context(t), t.TempDir()
	opts := Options{Path: filepath.Join(dir, "backup"), SealKeys: filepath.Join(dir, "seal.keys")}
	from, to := client.New(bustest.Start(t, 1).Connect()), client.New(bustest.Start(t, 1).Connect())
	own := must(secret.CreateKeyring(opts.SealKeys)).Current()
	must(from.Conn.UpdateInstallation(ctx, func(inst *bus.Installation) error { inst.ID, inst.SealKey = "id", own; return nil }))
	key, data := api.Key{Kind: "schema", Cluster: "c", Namespace: "n", Name: "s"}, bytes.Repeat([]byte("module"), 1<<20)
	digest := must(bulk.Shelf{Conn: from.Conn, Key: key}.Put(ctx, data))
	must(Take(ctx, from, opts))
	must(Restore(ctx, to, opts))
	if got, err := (bulk.Shelf{Conn: to.Conn, Key: key}).Get(ctx, digest); err != nil || !bytes.Equal(got, data) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
