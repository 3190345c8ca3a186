// Command keelson-dns runs one replica of the dns service.
package main

import (
	"context"

	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/dns"
)

func main() {
	cfg := dns.Config{Lifetime: context.Background()}
	host.Main(dns.New(&cfg), cfg.Flags)
}
