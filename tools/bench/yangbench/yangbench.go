// Package yangbench measures the YANG engine: whole-process validation beside yanglint, and the
// cost of a change inside the engine.
package yangbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/tools/bench/report"
)

// Run measures both workloads at 1,000, 10,000 and 100,000 leaves.
func Run(ctx context.Context, bin string) ([]report.Row, error) {
	data := os.Getenv("KEELSON_TESTDATA")
	if data == "" {
		return nil, errors.New("set KEELSON_TESTDATA to the folder of public test data")
	}
	var rows []report.Row
	for _, w := range workloads {
		dir := filepath.Join(data, "yang", w.folder)
		model, err := yang.Load(os.DirFS(dir), schema.Options{Modules: w.modules(), Label: dir})
		if err != nil {
			return nil, err
		}
		for _, leaves := range []int{1000, 10_000, 100_000} {
			name, interfaces := fmt.Sprintf("yang/%s/%dk", w.name, leaves/1000), leaves/leavesPerInterface
			process, err := w.validateProcesses(ctx, name, bin, dir, interfaces)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			engine, err := w.changeInEngine(name, model, interfaces)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			rows = append(append(rows, process...), engine...)
		}
	}
	return rows, nil
}
