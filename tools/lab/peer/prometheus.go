package peer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Prometheus is a running Prometheus that scrapes nothing.
type Prometheus struct {
	*Process
	URL string
}

// StartPrometheus starts one with its files in dir, backfilled with samples in the OpenMetrics
// format, and waits until it is ready. Kill ends it.
func StartPrometheus(ctx context.Context, dir, samples string) (*Prometheus, error) {
	config, input, data := filepath.Join(dir, "prometheus.yml"), filepath.Join(dir, "samples.txt"), filepath.Join(dir, "tsdb")
	if err := errors.Join(os.WriteFile(config, []byte("{}\n"), 0o600), os.WriteFile(input, []byte(samples+"# EOF\n"), 0o600)); err != nil {
		return nil, err
	}
	if out, err := Command(dir, nil, "promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=720h", input, data).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("promtool: %w: %s", err, out)
	}
	address := FreeAddress()
	p, err := Start(filepath.Join(dir, "prometheus.log"), nil, "prometheus",
		"--config.file", config, "--storage.tsdb.path", data, "--storage.tsdb.retention.time", "90d", "--web.listen-address", address)
	if err != nil {
		return nil, err
	}
	if err := p.Await(ctx, func() error {
		_, err := (&Service{Process: p, HTTP: address}).Get(ctx, "/-/ready")
		return err
	}); err != nil {
		p.Kill()
		return nil, err
	}
	return &Prometheus{p, "http://" + address}, nil
}
