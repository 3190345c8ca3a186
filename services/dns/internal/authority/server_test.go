package authority_test

import (
	"context"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/services/dns/internal/authority"
)

func TestOnePortAnswersUDPAndPipelinedTCPUntilStopped(t *testing.T) {
	server, err := authority.Listen("127.0.0.1:0", sample(t))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		server.Serve(ctx)
		close(stopped)
	}()

	reply, _, err := (&dns.Client{Timeout: time.Minute}).Exchange(question("forty.example.com", dns.TypeA), server.Address())
	if err != nil || !reply.Truncated {
		t.Fatalf("over UDP: %v, %v", reply, err)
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
