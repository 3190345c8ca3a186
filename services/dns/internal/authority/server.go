package authority

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	// tcpIdle bounds the wait for a whole query, and for the client to take its answer.
	tcpIdle        = 10 * time.Second
	maxConnections = 1024
	udpQueueBytes  = 4 << 20
)

// Server answers from a Table on one port, over UDP and TCP.
type Server struct {
	table *Table
	udp   *net.UDPConn
	tcp   net.Listener
}

// Listen opens the port. With port 0 it takes one that is free for both protocols.
func Listen(address string, table *Table) (*Server, error) {
	_, port, _ := net.SplitHostPort(address)
	for attempt := 1; ; attempt++ {
		tcp, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		at := tcp.Addr().(*net.TCPAddr)
		udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at.AddrPort()))
		if err != nil {
			tcp.Close()
			if port != "0" || attempt == 20 {
				return nil, err
			}
			continue
		}
		// The kernel may grant less, and a socket takes only its own families' options.
		_ = udp.SetReadBuffer(udpQueueBytes)
		if at.IP.IsUnspecified() {
			_ = ipv4.NewPacketConn(udp).SetControlMessage(ipv4.FlagDst, true)
			_ = ipv6.NewPacketConn(udp).SetControlMessage(ipv6.FlagDst, true)
		}
		return &Server{table: table, udp: udp, tcp: tcp}, nil
	}
}

// Address returns the host and port.
func (s *Server) Address() string { return s.tcp.Addr().String() }

// Serve answers until the context ends, and then closes the port and all connections.
func (s *Server) Serve(ctx context.Context) {
	var running sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		running.Go(s.serveUDP)
	}
	running.Go(func() { s.accept(ctx, &running) })
	<-ctx.Done()
	s.udp.Close()
	s.tcp.Close()
	running.Wait()
}

func (s *Server) serveUDP() {
	request, control := make([]byte, 4096), make([]byte, 128)
	var response []byte
	for {
		size, controlSize, _, client, err := s.udp.ReadMsgUDPAddrPort(request, control)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		if response = s.table.Answer(response, request[:size], UDP); len(response) > 0 {
			// A client that gets no answer asks again.
			_, _, _ = s.udp.WriteMsgUDPAddrPort(response, replySource(control[:controlSize]), client)
		}
	}
}

// replySource makes an answer leave from the address that was asked. On a machine with several,
// such as one that holds a floating IP, the client would drop an answer from another.
func replySource(control []byte) []byte {
	if len(control) == 0 {
		return nil
	}
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	if v6.Parse(control) == nil && v6.Dst != nil {
		if v6.Dst.To4() == nil {
			return (&ipv6.ControlMessage{Src: v6.Dst}).Marshal()
		}
		v4.Dst = v6.Dst
	} else if v4.Parse(control) != nil {
		return nil
	}
	return (&ipv4.ControlMessage{Src: v4.Dst}).Marshal()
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
		if response = s.table.Answer(response, request, TCP); len(response) == 0 {
			return
		}
		frame = append(binary.BigEndian.AppendUint16(frame[:0], uint16(len(response))), response...)
		if _, err := conn.Write(frame); err != nil {
			return
		}
	}
}
