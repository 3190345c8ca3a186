// Command bench runs Keelson's benchmarks, prints a table and writes the rows as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"keelson.dev/keelson/tools/bench/report"
)

// A suite is given the folder that holds the built binaries.
type suite struct {
	name string
	run  func(ctx context.Context, bin string) ([]report.Row, error)
}

func main() {
	only := flag.String("only", "", "comma-separated suites to run (default all)")
	bin := flag.String("bin", "bin", "folder of the built binaries; bench.json is written there")
	flag.Parse()
	if err := run(*only, *bin); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only, bin string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return err
	}
	var rows []report.Row
	for _, s := range chosen {
		fmt.Fprintln(os.Stderr, "running", s.name)
		got, err := s.run(ctx, bin)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		rows = append(rows, got...)
	}
	if err := report.Print(os.Stdout, rows); err != nil {
		return err
	}
	data, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(bin, "bench.json"), append(data, '\n'), 0o644)
}

func choose(only string) ([]suite, error) {
	if only == "" {
		return suites, nil
	}
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	var chosen []suite
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("no suite %q; there are %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}
