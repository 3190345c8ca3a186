package peer

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports are taken from below the kernel's ephemeral range, where no outgoing connection can occupy
// one before its server starts, or while that is being restarted. Other test processes are kept off
// by blocks: a process listens on the first port of each of its blocks for as long as it lives.
const (
	firstPort = 10000
	blockSize = 100
	blocks    = 220
	// A process goes round its own blocks once it has this many.
	maxOwnBlocks = 50
)

var ports struct {
	sync.Mutex
	claims []net.Listener
	next   int
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// FreeAddress returns a loopback address whose port is free for TCP and UDP.
func FreeAddress() string {
	ports.Lock()
	defer ports.Unlock()
	for {
		block, offset := ports.next/blockSize, ports.next%blockSize
		for block == len(ports.claims) {
			if claim, err := net.Listen("tcp", loopback(firstPort+blockSize*rand.IntN(blocks))); err == nil {
				ports.claims = append(ports.claims, claim)
			}
		}
		ports.next = (ports.next + 1) % (maxOwnBlocks * blockSize)
		if address := loopback(ports.claims[block].Addr().(*net.TCPAddr).Port + offset); isFree(address) {
			return address
		}
	}
}

// PreferAddress returns an address if it is free, and otherwise one that is.
func PreferAddress(address string) string {
	if isFree(address) {
		return address
	}
	return FreeAddress()
}

func isFree(address string) bool {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", address)
	if err == nil {
		udp.Close()
	}
	return err == nil
}
