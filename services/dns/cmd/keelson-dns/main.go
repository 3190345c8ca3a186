// Command keelson-dns runs one replica of the dns service.
package main

import (
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/dns"
)

func main() {
	var cfg dns.Config
	host.Main(dns.New(&cfg), cfg.Flags)
}
