package yangbench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"keelson.dev/keelson/tools/bench/report"
)

const processRuns = 5

// samples holds the CPU milliseconds and peak resident megabytes of a command's runs.
type samples struct{ cpu, memory []float64 }

// run fails unless the command accepts the document. It watches the peak in /proc, because the
// figure that wait4 gives a child of a Go program is never below its parent's.
func (s *samples) run(ctx context.Context, command []string) error {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &out
	if err := cmd.Start(); err != nil {
		return err
	}
	done, peak := make(chan error), 0.0
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(time.Millisecond); ; {
		peak = max(peak, peakMegabytes(cmd.Process.Pid))
		select {
		case <-tick:
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w: %.500s", command[0], err, &out)
			}
			s.cpu = append(s.cpu, milliseconds(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()))
			s.memory = append(s.memory, peak)
			return nil
		}
	}
}

// peakMegabytes returns 0 for a process that has ended.
func peakMegabytes(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, field, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kibibytes float64
	_, _ = fmt.Sscan(string(field), &kibibytes)
	return kibibytes * 1024 / 1e6
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 { return report.Percentile(values, 50) }

// validateProcesses runs `keelson yang validate` and yanglint in turn on one document.
func (w workload) validateProcesses(ctx context.Context, name, bin, dir string, interfaces int) ([]report.Row, error) {
	scratch, err := os.MkdirTemp("", "yangbench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, "config.json")
	if err := os.WriteFile(file, w.document(0, interfaces), 0o600); err != nil {
		return nil, err
	}
	keelson := []string{filepath.Join(bin, "keelson"), "yang", "validate", "--schema", dir}
	yanglint := []string{"yanglint", "-Q", "-i", "-i", "-p", dir, "-t", "config"}
	for i, module := range w.modules() {
		keelson, yanglint = append(keelson, "--module", module), append(yanglint, filepath.Join(dir, w.files[i]))
	}
	var ours, peer samples
	for range processRuns {
		if err := errors.Join(ours.run(ctx, append(keelson, file)), peer.run(ctx, append(yanglint, file))); err != nil {
			return nil, err
		}
	}
	return []report.Row{
		report.Cost(name+"/validate-cpu", median(ours.cpu), median(peer.cpu), "ms"),
		report.Cost(name+"/validate-memory", median(ours.memory), median(peer.memory), "MB"),
	}, nil
}
