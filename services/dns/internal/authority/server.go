package authority

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// tcpIdle bounds the wait for a whole query, and for the client to take its answer.
	tcpIdle        = 10 * time.Second
	maxConnections = 1024
)

// Server answers from a Table on one port, over UDP and TCP.
type Server struct {
	// earlier stands in for latest until that is loaded.
	latest, earlier atomic.Pointer[Table]

	udp []*net.UDPConn
	tcp net.Listener
}

// Listen opens the port. With port 0 it takes one that is free for both protocols.
func Listen(address string, table *Table) (*Server, error) {
	_, port, _ := net.SplitHostPort(address)
	for attempt := 1; ; attempt++ {
		tcp, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		udp, err := listenUDP(tcp.Addr().(*net.TCPAddr).AddrPort())
		if err == nil {
			s := &Server{udp: udp, tcp: tcp}
			s.earlier.Store(table)
			s.latest.Store(table)
			return s, nil
		}
		tcp.Close()
		if port != "0" || attempt == 20 {
			return nil, err
		}
	}
}

// Use has the server answer from another table, as soon as that is loaded. Calls must not overlap.
func (s *Server) Use(table *Table) {
	s.earlier.Store(s.table())
	s.latest.Store(table)
}

func (s *Server) table() *Table {
	if latest := s.latest.Load(); latest.loaded() {
		return latest
	}
	return s.earlier.Load()
}

// Address returns the host and port.
func (s *Server) Address() string { return s.tcp.Addr().String() }

// Serve answers until the context ends, and then closes the port and all connections.
func (s *Server) Serve(ctx context.Context) {
	var running sync.WaitGroup
	// More readers of one socket would only wait for each other's locks.
	for _, conn := range s.udp {
		running.Go(func() { s.serveUDP(conn) })
	}
	running.Go(func() { s.accept(ctx, &running) })
	<-ctx.Done()
	for _, conn := range s.udp {
		conn.Close()
	}
	s.tcp.Close()
	running.Wait()
}

func (s *Server) accept(ctx context.Context, running *sync.WaitGroup) {
	places := make(chan struct{}, maxConnections)
	for {
		places <- struct{}{}
		conn, err := s.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Such as too many open files, which trying again at once would not cure.
			time.Sleep(50 * time.Millisecond)
			<-places
			continue
		}
		running.Go(func() {
			defer func() { <-places }()
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			s.serveTCP(conn)
		})
	}
}

func (s *Server) serveTCP(conn net.Conn) {
	in := bufio.NewReader(conn)
	var length [2]byte
	var request, response, frame []byte
	for conn.SetDeadline(time.Now().Add(tcpIdle)) == nil {
		if _, err := io.ReadFull(in, length[:]); err != nil {
			return
		}
		size := int(binary.BigEndian.Uint16(length[:]))
		request = slices.Grow(request[:0], size)[:size]
		if _, err := io.ReadFull(in, request); err != nil {
			return
		}
		if response = s.table().Answer(response, request, TCP); len(response) == 0 {
			return
		}
		frame = append(binary.BigEndian.AppendUint16(frame[:0], uint16(len(response))), response...)
		if _, err := conn.Write(frame); err != nil {
			return
		}
	}
}
