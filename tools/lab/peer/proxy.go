package peer

import (
	"io"
	"net"
	"sync"
)

// Proxy forwards TCP on loopback, and can be cut as a network is: nothing gets through, and nobody
// is told.
type Proxy struct {
	Address  string
	target   string
	listener net.Listener

	mu    sync.Mutex
	cut   bool
	conns map[net.Conn]bool
}

// StartProxy starts a proxy to an address.
func StartProxy(target string) (*Proxy, error) {
	p := &Proxy{Address: FreeAddress(), target: target, conns: map[net.Conn]bool{}}
	var err error
	if p.listener, err = net.Listen("tcp", p.Address); err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := p.listener.Accept()
			if err != nil {
				return
			}
			go p.forward(conn)
		}
	}()
	return p, nil
}

func (p *Proxy) forward(front net.Conn) {
	defer front.Close()
	back, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer back.Close()
	p.mu.Lock()
	p.conns[front] = true
	p.mu.Unlock()
	go func() {
		_, _ = io.Copy(gate{p, front}, back)
		front.Close()
	}()
	_, _ = io.Copy(gate{p, back}, front)
	p.mu.Lock()
	delete(p.conns, front)
	p.mu.Unlock()
}

// gate swallows what is written while the proxy is cut.
type gate struct {
	proxy *Proxy
	to    net.Conn
}

func (g gate) Write(data []byte) (int, error) {
	g.proxy.mu.Lock()
	cut := g.proxy.cut
	g.proxy.mu.Unlock()
	if cut {
		return len(data), nil
	}
	return g.to.Write(data)
}

// Cut stops all traffic.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
}

// Mend lets new connections through. The old ones have lost data, and are closed.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.Close()
	}
	p.cut = false
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Mend()
}
