// Command keelson-netconfig runs one replica of the netconfig service.
package main

import (
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/netconfig"
)

func main() {
	var cfg netconfig.Config
	host.Main(netconfig.New(&cfg), cfg.Flags)
}
