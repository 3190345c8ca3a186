package netdevice

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// call uses the plain gNMI stubs over a connection of its own, as a person's client would.
func (d *Device) call(ctx context.Context, do func(context.Context, pb.GNMIClient) error) error {
	cert, err := x509.ParseCertificate(d.Certificate())
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AddCert(cert)
	conn, err := grpc.NewClient(d.Address, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots})),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(256<<20)))
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(metadata.AppendToOutgoingContext(ctx, "username", Username, "password", Password), pb.NewGNMIClient(conn))
}

// Read returns the JSON at a path, or nothing if there is none.
func (d *Device) Read(ctx context.Context, path string) (text string, err error) {
	at, err := ygot.StringToStructuredPath(path)
	if err != nil {
		return "", err
	}
	err = d.call(ctx, func(ctx context.Context, c pb.GNMIClient) error {
		reply, err := c.Get(ctx, &pb.GetRequest{Path: []*pb.Path{at}, Encoding: pb.Encoding_JSON_IETF})
		if err == nil {
			text = string(reply.GetNotification()[0].GetUpdate()[0].GetVal().GetJsonIetfVal())
		} else if status.Code(err) == codes.NotFound {
			return nil
		}
		return err
	})
	return text, err
}

// Update merges JSON in at a path, as a change made by hand.
func (d *Device) Update(ctx context.Context, path, text string) error {
	at, err := ygot.StringToStructuredPath(path)
	if err != nil {
		return err
	}
	return d.call(ctx, func(ctx context.Context, c pb.GNMIClient) error {
		_, err := c.Set(ctx, &pb.SetRequest{Update: []*pb.Update{{Path: at, Val: &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: []byte(text)}}}}})
		return err
	})
}
