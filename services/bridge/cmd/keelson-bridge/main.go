// Keelson-bridge connects one Kubernetes cluster to Keelson.
package main

import (
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/bridge"
)

func main() {
	var cfg bridge.Config
	host.Main(bridge.New(&cfg), cfg.Flags)
}
