package reconcile_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/embedded"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/reconcile"
)

// A whole service that "publishes" DNSRecords by printing them. A real one is set up by package
// host, which does all but the Register.
func Example() {
	type run = reconcile.Run[*v1alpha1.DNSRecord]
	conn, stop := exampleNATS()
	defer stop()

	rt := reconcile.New(conn, reconcile.Options{Service: "dns", Replica: "example"})
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.DNSRecord]{
		Lane: func(r *v1alpha1.DNSRecord) string { return r.GetSpec().GetProvider() },
		Reconcile: func(ctx context.Context, run *run) error {
			want, status := run.Object.GetSpec().GetAddresses(), run.Object.GetStatus()
			if slices.Equal(want, status.GetPublished().GetAddresses()) {
				return nil
			}
			if err := run.Claim(ctx); err != nil {
				return err
			}
			fmt.Println("publish", want)
			status.Published = &v1alpha1.PublishedRecord{Addresses: want}
			return nil
		},
		Cleanup: func(ctx context.Context, run *run) error {
			if err := run.Claim(ctx); err != nil {
				return err
			}
			fmt.Println("withdraw", run.Object.GetStatus().GetPublished().GetAddresses())
			run.Object.Status.Published = nil
			return nil
		},
	})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	go func() { _ = rt.Run(ctx) }()

	c := client.New(conn)
	applied, _ := c.Apply(ctx, &v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: "www"},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: "builtin", Zone: "example.com", RecordName: "www", Addresses: []string{"192.0.2.1"}},
	})
	fmt.Println("ready:", c.Wait(ctx, applied) == nil)
	deleted, _ := c.Delete(ctx, applied.Key)
	fmt.Println("gone:", c.Wait(ctx, deleted) == nil)
	// Output:
	// publish [192.0.2.1]
	// ready: true
	// withdraw [192.0.2.1]
	// gone: true
}

func exampleNATS() (*bus.Conn, func()) {
	dir, err := os.MkdirTemp("", "keelson")
	must(err)
	server, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Dir: dir})
	must(err)
	conn, err := bus.Connect(server.Options())
	must(err)
	must(conn.Ensure(context.Background()))
	return conn, func() {
		conn.Close()
		server.Stop()
		os.RemoveAll(dir)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
