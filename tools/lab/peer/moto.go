package peer

import (
	"context"
	"net"
	"path/filepath"
)

// Moto is a running moto server, which imitates AWS and takes any credentials.
type Moto struct {
	*Process
	// URL is the endpoint of every AWS service.
	URL string
}

// StartMoto starts moto_server with its log in dir, and waits until it listens. Kill ends it.
func StartMoto(ctx context.Context, dir string) (*Moto, error) {
	address := FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	p, err := Start(filepath.Join(dir, "moto.log"), nil, "moto_server", "--host", host, "--port", port)
	if err != nil {
		return nil, err
	}
	if err := p.Await(ctx, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}); err != nil {
		p.Kill()
		return nil, err
	}
	return &Moto{Process: p, URL: "http://" + address}, nil
}
