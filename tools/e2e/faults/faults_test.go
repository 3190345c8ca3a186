//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/rfc2136"
	"keelson.dev/keelson/tools/lab/wire"
)

var (
	firstSeed = flag.Uint64("first", 7, "the first seed")
	schedules = flag.Uint64("schedules", 4, "how many seeds to run")
)

// open keeps the logs of a trial that fails.
func open(t *testing.T, workloads ...Workload) *Trial {
	t.Helper()
	dir, err := os.MkdirTemp("", "keelson-faults")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the logs are in", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	trial, err := Open(t.Context(), dir, t.Logf, workloads...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(trial.Close)
	return trial
}

func TestE2ESchedules(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if err := open(t, Workloads(seed)...).Strike(t.Context(), seed, Catalog); err != nil {
				t.Error(err)
			}
		})
	}
}

// unfenced builds dns so that it never learns that a shard is lost, and writes unconditionally.
func unfenced(t *testing.T) string {
	dir, replace := t.TempDir(), map[string]string{}
	for file, edits := range map[string][]string{
		"libs/reconcile/fence.go": {"Conn.Swap(ctx, msg, remembered)", "Conn.Put(ctx, msg)"},
		"libs/shard/hold.go":      {"h.Context.Err() != nil || !h.member.leased()", "false", "Context: t.ctx", "Context: context.Background()"},
	} {
		path, _ := filepath.Abs("../../../" + file)
		source, err := os.ReadFile(path)
		for i := 0; i < len(edits); i += 2 {
			if !strings.Contains(string(source), edits[i]) {
				t.Fatalf("%s no longer has %q (%v)", file, edits[i], err)
			}
		}
		replace[path] = filepath.Join(dir, filepath.Base(file))
		if err := os.WriteFile(replace[path], []byte(strings.NewReplacer(edits...).Replace(string(source))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err := os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600); err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "keelson-dns")
	if out, err := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary, "keelson.dev/keelson/services/dns/cmd/keelson-dns").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	relative, _ := filepath.Rel(peer.Binary(""), binary)
	return relative
}

func TestE2EWithoutFencingTheHarnessFindsAStaleOwner(t *testing.T) {
	t.Parallel()
	records := &Records{Binary: unfenced(t), Lasting: true}
	trial := open(t, records)
	// A pause must catch a replica in the middle of a run, which slow calls make all but certain.
	records.Server.SetLatency(100 * time.Millisecond)
	for seed := range uint64(20) {
		err := trial.UnderLoad(t.Context(), seed, func(ctx context.Context) error {
			bus.Sleep(ctx, time.Second)
			owner, err := trial.Writer(ctx, trial.Key(Record("", "changing-0", "", 0)))
			if err == nil {
				pause(ctx, owner, 2*time.Second)
			}
			return err
		})
		if err == nil {
			err = trial.Settle(t.Context())
		}
		if _, violated := errors.AsType[Violation](err); violated && strings.Contains(err.Error(), "a stale owner wrote") {
			t.Log(err)
			return
		}
	}
	t.Error("the harness noticed nothing")
}

func TestE2EABackupUnderLoadRestoresWithoutTouchingWhatIsRight(t *testing.T) {
	t.Parallel()
	pools, records := &Pools{Steady: true}, &Records{Lasting: true}
	old, file, passphrase := open(t, pools, records), filepath.Join(t.TempDir(), "backup"), []string{"KEELSON_PASSPHRASE=correct horse"}
	err := old.UnderLoad(t.Context(), 1, func(context.Context) error {
		_, err := old.Keelson(passphrase, "backup", file)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	old.Rig.Close()
	pools.Cloud.ResetCalls()
	records.Server.ResetCalls()

	// The new installation has its own key and ID, and its services are running.
	fresh := open(t)
	fresh.workloads = []Workload{pools, records}
	if err := fresh.Run(t.Context(), pools.Program(), records.Program()); err != nil {
		t.Fatal(err)
	}
	out, err := fresh.Keelson(passphrase, "restore", file)
	if err != nil || !strings.Contains(out, "restored 21 objects, 20 facts and 1 secrets") {
		t.Fatalf("%s %v", out, err)
	}
	// This needs the Secret, and the markers of the old installation.
	if err := errors.Join(fresh.Apply(t.Context(), Record("server", "changing-0", "changing-0", 1001)), fresh.Settle(t.Context())); err != nil {
		t.Fatal(err)
	}
	if writes := pools.Cloud.Calls(wire.Writes); len(writes) > 0 {
		t.Errorf("the cloud was written to: %v", writes)
	}
	for _, call := range records.Server.Calls(rfc2136.Update) {
		if len(call.Changes) == 0 || !strings.HasPrefix(call.Changes[0].Name, "changing-") {
			t.Errorf("an update was not needed: %+v", call)
		}
	}
}
