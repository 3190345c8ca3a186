// Command keelson-ipam runs one replica of the ipam service.
package main

import (
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/ipam"
)

func main() {
	var cfg ipam.Config
	host.Main(ipam.New(&cfg), cfg.Flags)
}
