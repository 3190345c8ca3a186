package recommenderbench

import (
	"errors"
	"math"
	"os"
	"path/filepath"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
)

// Set is one trace.
type Set struct {
	Name   string
	Series []trace.Series
	// From is the Unix time at which the warm-up ends.
	From int64
}

// Load reads a trace whose first days are not scored.
func Load(name, path string, warmUpDays int64) (Set, error) {
	series, err := trace.ReadFile(path)
	return Set{name, series, trace.Start(series) + warmUpDays*24*3600}, err
}

// PublicSets reads the two public traces from the folder KEELSON_TESTDATA.
func PublicSets() ([]Set, error) {
	data := os.Getenv("KEELSON_TESTDATA")
	if data == "" {
		return nil, errors.New("set KEELSON_TESTDATA to the folder of public test data")
	}
	bitbrains, err := Load("bitbrains", filepath.Join(data, "traces", "bitbrains.csv.gz"), 7)
	if err != nil {
		return nil, err
	}
	google, err := Load("google", filepath.Join(data, "traces", "google.csv.gz"), 3)
	return []Set{bitbrains, google}, err
}

// Split returns, of one value for each series, those that a model may be fitted to and those that
// are held out: every third, in the order of their names.
func Split[T any](all []T) (fitted, heldOut []T) {
	for i, v := range all {
		if i%3 == 2 {
			heldOut = append(heldOut, v)
		} else {
			fitted = append(fitted, v)
		}
	}
	return fitted, heldOut
}

// Scores replays every series, and returns their scores for each resource.
func (s Set) Scores(fresh func() trace.Recommender) (scores [len(sizing.Resources)][]trace.Score) {
	for _, series := range s.Series {
		for r, requests := range trace.Replay(series, fresh()) {
			scores[r] = append(scores[r], trace.Judge(series, sizing.Resource(r), requests, s.From))
		}
	}
	return scores
}

// Typical returns the geometric mean of what the series reserve.
func Typical(scores []trace.Score) float64 {
	var logs, n float64
	for _, s := range scores {
		if s.Hours > 0 {
			logs, n = logs+math.Log(s.Reserved), n+1
		}
	}
	return math.Exp(logs / n)
}
