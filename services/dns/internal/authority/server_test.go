package authority_test

import (
	"context"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/services/dns/internal/authority"
)

func TestOnePortAnswersPipelinedUDPAndTCPUntilStopped(t *testing.T) {
	server, err := authority.Listen("127.0.0.1:0", sample(t))
	if err != nil {
		t.Fatal(err)
	}
	// These wait in the socket, and so are read as one batch. The first is a response, which gets none.
	udp, err := dns.Dial("udp", server.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	for i, name := range []string{"example.com", "forty.example.com", "www.example.com"} {
		request := question(name, dns.TypeA)
		request.Response = i == 0
		if err := udp.WriteMsg(request); err != nil {
			t.Fatal(err)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		server.Serve(ctx)
		close(stopped)
	}()

	_ = udp.SetDeadline(time.Now().Add(time.Minute))
	for _, want := range []int{0, 2} {
		if reply, err := udp.ReadMsg(); err != nil || len(reply.Answer) != want || reply.Truncated != (want == 0) {
			t.Fatalf("over UDP: %v, %v; want %d answers", reply, err, want)
		}
	}
	conn, err := dns.Dial("tcp", server.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, name := range []string{"forty.example.com", "www.example.com"} {
		if err := conn.WriteMsg(question(name, dns.TypeA)); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range []int{40, 2} {
		if reply, err := conn.ReadMsg(); err != nil || len(reply.Answer) != want {
			t.Fatalf("over TCP: %v, %v; want %d answers", reply, err, want)
		}
	}

	stop()
	<-stopped
	if _, err := conn.ReadMsg(); err == nil {
		t.Error("the connection outlived the server")
	}
}
