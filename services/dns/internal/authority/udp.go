package authority

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	udpQueueBytes = 4 << 20
	// udpBatch is how many datagrams one system call moves. Those calls are most of a query's cost.
	udpBatch = 64
)

// listenUDP opens a socket for each family if the address stands for all of the machine's.
func listenUDP(at netip.AddrPort) (conns []*net.UDPConn, err error) {
	addresses := []netip.Addr{at.Addr().Unmap()}
	if addresses[0].IsUnspecified() {
		addresses = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	}
	for i, addr := range addresses {
		conn, err := listenFamily(netip.AddrPortFrom(addr, at.Port()))
		switch {
		case err == nil:
			conns = append(conns, conn)
		case i == 0:
			return nil, err
		case errors.Is(err, syscall.EADDRINUSE):
			conns[0].Close()
			return nil, err
		}
		// Any other failure of the second means that the machine has no IPv6.
	}
	return conns, nil
}

func listenFamily(at netip.AddrPort) (*net.UDPConn, error) {
	network := "udp6"
	if at.Addr().Is4() {
		network = "udp4"
	}
	conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	// The server works without these, if less well.
	_ = conn.SetReadBuffer(udpQueueBytes)
	if at.Addr() == netip.IPv4Unspecified() {
		_ = ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	} else if at.Addr() == netip.IPv6Unspecified() {
		_ = ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	}
	return conn, nil
}

func (s *Server) serveUDP(conn *net.UDPConn) {
	// The batch calls are the same for both families.
	socket := ipv4.NewPacketConn(conn)
	requests, responses := make([]ipv4.Message, udpBatch), make([]ipv4.Message, udpBatch)
	for i := range requests {
		requests[i] = ipv4.Message{Buffers: [][]byte{make([]byte, 2048)}, OOB: make([]byte, 128)}
		responses[i].Buffers = [][]byte{nil}
	}
	for {
		received, err := socket.ReadBatch(requests, 0)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		answered := 0
		for _, in := range requests[:received] {
			out := &responses[answered]
			if out.Buffers[0] = s.table().Answer(out.Buffers[0], in.Buffers[0][:in.N], UDP); len(out.Buffers[0]) > 0 {
				out.Addr, out.OOB = in.Addr, replySource(in.OOB[:in.NN])
				answered++
			}
		}
		// One that cannot be sent is skipped. Its client asks again.
		for next := 0; next < answered; {
			sent, _ := socket.WriteBatch(responses[next:answered], 0)
			next += max(sent, 1)
		}
	}
}

// replySource makes an answer leave from the address that was asked. On a machine with several,
// such as one that holds a floating IP, the client would drop an answer from another.
func replySource(control []byte) []byte {
	if len(control) == 0 {
		return nil
	}
	if v4 := new(ipv4.ControlMessage); v4.Parse(control) == nil && v4.Dst != nil {
		return (&ipv4.ControlMessage{Src: v4.Dst}).Marshal()
	}
	if v6 := new(ipv6.ControlMessage); v6.Parse(control) == nil && v6.Dst != nil {
		return (&ipv6.ControlMessage{Src: v6.Dst}).Marshal()
	}
	return nil
}
