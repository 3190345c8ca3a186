// Command keelson-recommender runs one replica of the recommender service.
package main

import (
	"os"
	"runtime/debug"

	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/recommender"
)

func main() {
	// Most of the heap is samples without pointers, which are cheap to keep and need no room to double.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	var cfg recommender.Config
	host.Main(recommender.New(&cfg), cfg.Flags)
}
