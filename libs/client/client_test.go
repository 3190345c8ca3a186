package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/host/hosttest"
)

func record(name, address string) api.Object {
	return &v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: name},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: "builtin", Zone: "example.com", RecordName: name, Addresses: []string{address}},
	}
}

func TestObjectsAreStoredInTheirOrderOrNotAtAll(t *testing.T) {
	s, ctx := hosttest.New(t), bustest.Context(t)
	for _, last := range []api.Object{record("bad", "nowhere"), record("a.floatingippool.keelson", "192.0.2.1"), record("good", "192.0.2.2")} {
		if _, err := s.ApplyAll(ctx, []api.Object{record("good", "192.0.2.1"), last}); err == nil {
			t.Errorf("%s was taken", s.Key(last))
		}
	}
	if _, err := s.Get(ctx, s.Key(record("good", ""))); !errors.Is(err, client.ErrNotFound) {
		t.Fatalf("a refused batch stored something: %v", err)
	}

	var objects []api.Object
	for i := range 300 {
		objects = append(objects, record(fmt.Sprint("r", i), "192.0.2.1"))
	}
	receipts := s.Publish(objects...)
	for i, r := range receipts {
		if r.Seq != uint64(i+1) {
			t.Fatalf("object %d has the revision %d", i, r.Seq)
		}
	}
	if listed, err := s.List(ctx, api.Key{}); len(listed) != len(objects) {
		t.Errorf("%d objects are listed before a service has run, %v", len(listed), err)
	}
	short, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := s.Wait(short, receipts...); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "is the dns service running?") {
		t.Errorf("waiting without a service gave %v", err)
	}
}
