//go:build e2e

package up

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/e2e/faults"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/wire"
)

const root = "../../.."

func start(t *testing.T, dir string, env []string) (*peer.Up, *client.Client) {
	t.Helper()
	up, err := peer.StartUp(dir, env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(up.Kill)
	c, err := up.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return up, c
}

// script returns a line as a person would run it, at the top of the repository.
func script(line string) string {
	return "cd " + root + "; " + strings.ReplaceAll(line, "bin/keelson", peer.Binary("keelson"))
}

func shell(dir, line string) (string, error) {
	cmd := peer.Command(dir, []string{peer.HomeIn(dir)}, "bash", "-ec", script(line))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, dir, line string) string {
	t.Helper()
	out, err := shell(dir, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

func background(t *testing.T, dir, name, line string) *peer.Process {
	t.Helper()
	p, err := peer.Start(filepath.Join(dir, name+".log"), []string{peer.HomeIn(dir)}, "bash", "-ec", script(line))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop(bustest.Patience) })
	return p
}

func awaitOutput(t *testing.T, p *peer.Process, text string) {
	t.Helper()
	err := p.Await(t.Context(), func() error {
		if !strings.Contains(p.Tail(), text) {
			return fmt.Errorf("it has not printed %q", text)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestE2ETheTourThatMakeRunPrints(t *testing.T) {
	dir := t.TempDir()
	demo := background(t, dir, "demo", "exec bin/keelson-lab demo")
	awaitOutput(t, demo, "Ctrl-C")
	if !strings.Contains(demo.Tail(), "SIMULATED") {
		t.Error("it does not say that its cloud is simulated")
	}
	var watch *peer.Process
	var answers []string
	for line := range strings.Lines(demo.Tail()) {
		switch line, indented := strings.CutPrefix(line, "  "); {
		case !indented:
		case strings.Contains(line, "keelson watch"):
			watch = background(t, dir, "watch", "exec bin/keelson watch")
			awaitOutput(t, watch, "=node-1")
		case strings.HasPrefix(line, "dig "):
			answers = append(answers, run(t, dir, line))
		default:
			if run(t, dir, line); strings.Contains(line, "fails") {
				awaitOutput(t, watch, "=node-3")
				awaitOutput(t, watch, " 198.51.100.2,198.51.100.3  active")
			}
		}
	}
	if len(answers) != 2 || !strings.Contains(answers[0], "198.51.100.1") || strings.Contains(answers[1], "198.51.100.1") || !strings.Contains(answers[1], "198.51.100.2") {
		t.Errorf("dig answered %q", answers)
	}
}

func TestE2ENatscliAloneIsEnoughAndNeedsTheCredentials(t *testing.T) {
	dir := t.TempDir()
	up, c := start(t, dir, nil)
	env := `eval "$(bin/keelson env)"; `
	host, port, _ := net.SplitHostPort(up.DNS)
	dig := fmt.Sprintf("dig @%s -p %s +short www.example.com", host, port)
	const subject = "keelson.intent.dnsrecord.default.default.www"

	sub := background(t, dir, "sub", env+"exec nats sub 'keelson.status.>'")
	awaitOutput(t, sub, "Subscribing")
	run(t, dir, env+"nats pub "+subject+` '{"apiVersion":"keelson.dev/v1alpha1","kind":"DNSRecord","metadata":{"name":"www"},
		"spec":{"provider":"builtin","zone":"example.com","recordName":"www","addresses":["192.0.2.1"]}}'`)
	awaitOutput(t, sub, `{"type":"Ready","status":"True"`)
	bustest.Eventually(t, "the record", func() bool { return run(t, dir, dig) == "192.0.2.1\n" })
	if replay := run(t, dir, env+"nats sub --all --count 1 keelson.status.dnsrecord.default.default.www"); !strings.Contains(replay, `"name":"www.example.com"`) {
		t.Errorf("the replay was %s", replay)
	}
	run(t, dir, env+"nats pub -H Keelson-Op:delete "+subject+" ''")
	awaitOutput(t, sub, `"reason":"Deleted"`)
	bustest.Eventually(t, "the record to go", func() bool { return run(t, dir, dig) == "" })

	for _, without := range []string{"unset NATS_USER NATS_PASSWORD", "NATS_PASSWORD=guess"} {
		if out, err := shell(dir, env+without+"; nats pub "+subject+" {}"); err == nil || !strings.Contains(out, "Authorization Violation") {
			t.Errorf("with %s: %v, %s", without, err, out)
		}
	}
	if history, err := c.History(t.Context(), api.Key{Kind: "dnsrecord", Cluster: "default", Namespace: "default", Name: "www"}); len(history) != 2 {
		t.Errorf("%d intents are stored, %v", len(history), err)
	}
	if metrics, err := up.Get(t.Context(), "/metrics"); !strings.Contains(metrics, `keelson_reconcile_seconds_count{kind="DNSRecord",result="done"}`) {
		t.Errorf("the metrics lack the runs: %v", err)
	}
}

func TestE2EAfterKill9EveryAcknowledgedIntentIsThereAndNothingMoves(t *testing.T) {
	dir, cloud := t.TempDir(), digitalocean.New()
	cloud.AllowAnyDroplet()
	server := httptest.NewServer(cloud)
	defer server.Close()
	up, c := start(t, dir, peer.DigitalOceanAt(server.URL))
	run(t, dir, "bin/keelson apply -f deploy/examples/demo/nodes.yaml -f deploy/examples/demo/pool.yaml --wait")
	holders := cloud.Holders()
	cloud.ResetCalls()

	// The process is killed in the middle of these.
	var mu sync.Mutex
	var acknowledged []client.Receipt
	var producers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for p := range 16 {
		producers.Go(func() {
			for i := 0; ctx.Err() == nil && i < 1000; i++ {
				name := fmt.Sprint("r-", p, "-", i)
				if receipt, err := c.Apply(ctx, faults.Record("builtin", name, name, i)); err == nil {
					mu.Lock()
					acknowledged = append(acknowledged, receipt)
					mu.Unlock()
				}
			}
		})
	}
	bustest.Eventually(t, "acknowledgements", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(acknowledged) > 500
	})
	up.Kill()
	stop()
	producers.Wait()

	_, c = start(t, dir, peer.DigitalOceanAt(server.URL))
	if err := c.Wait(bustest.Context(t), acknowledged...); err != nil {
		t.Fatal(err)
	}
	// A new intent is answered only after a look at the cloud.
	run(t, dir, "bin/keelson apply -f deploy/examples/demo/pool.yaml --take-over --wait")
	if writes := cloud.Calls(wire.Writes); len(writes) > 0 || !maps.Equal(holders, cloud.Holders()) || len(holders) != 2 {
		t.Errorf("the holders went from %v to %v, by %v", holders, cloud.Holders(), writes)
	}

	err := filepath.WalkDir(filepath.Join(dir, "home"), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			return errors.New(path + " is not private")
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
