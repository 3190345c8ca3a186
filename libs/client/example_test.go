package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
)

func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := client.Connect()
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()

	receipt, err := c.Apply(ctx, &v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: "www"},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: "builtin", Zone: "example.com", RecordName: "www", Addresses: []string{"192.0.2.1"}},
	})
	if err == nil {
		err = c.Wait(ctx, receipt)
	}
	fmt.Println(receipt.Key, err)
}

func ExampleClient_Watch() {
	c, err := client.Connect()
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()
	log.Print(c.Watch(context.Background(), api.Key{Kind: "floatingippool"}, func(rec *bus.Record) error {
		fmt.Println(rec.Key, api.IsReady(rec.Object))
		return nil
	}))
}
