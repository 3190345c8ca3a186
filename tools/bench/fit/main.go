// Command fit makes the model of the adaptive algorithm. It minimises what is reserved, and puts
// a price on each kind of risk that it raises or lowers until every trace is safer than under VPA.
// Every third series is held out for the benchmark. The same input gives the same model.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/tools/bench/recommenderbench"
)

func main() {
	out := flag.String("o", "libs/sizing/adaptive.json", "`file` to write")
	warmUp := flag.Int64("warm-up", 3, "`days` of each trace given as an argument that are not scored")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: fit [flags] [TRACE...]\nWithout arguments it reads the public traces in KEELSON_TESTDATA.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(*out, *warmUp, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

func run(out string, warmUp int64, paths []string) error {
	sets, err := load(paths, warmUp)
	if err != nil {
		return err
	}
	var models [len(sizing.Resources)]sizing.Model
	for _, r := range sizing.Resources {
		var lessons []*lesson
		for _, set := range sets {
			l, err := newLesson(set, r)
			if err != nil {
				return err
			}
			lessons = append(lessons, l)
		}
		models[r] = fit(lessons, r)
	}
	data, err := json.Marshal(models)
	if err != nil {
		return err
	}
	return os.WriteFile(out, append(data, '\n'), 0o644)
}

func load(paths []string, warmUp int64) (sets []recommenderbench.Set, err error) {
	if len(paths) == 0 {
		return recommenderbench.PublicSets()
	}
	for _, path := range paths {
		set, err := recommenderbench.Load(path, path, warmUp)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return sets, nil
}
