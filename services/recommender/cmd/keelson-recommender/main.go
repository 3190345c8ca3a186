// Command keelson-recommender runs one replica of the recommender service.
package main

import (
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/recommender"
)

func main() {
	var cfg recommender.Config
	host.Main(recommender.New(&cfg), cfg.Flags)
}
