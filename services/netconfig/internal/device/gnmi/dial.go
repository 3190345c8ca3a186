// Package gnmi reads and writes a device through gNMI.
package gnmi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

type session struct {
	conn     *grpc.ClientConn
	client   pb.GNMIClient
	schema   *schema.Schema
	sync     *v1alpha1.TargetSync
	encoding pb.Encoding
}

// Dial connects to a device, and checks that it has the encoding.
func Dial(ctx context.Context, spec *v1alpha1.TargetSpec, login secret.Values, s *schema.Schema) (device.Session, error) {
	var distrust atomic.Pointer[error]
	transport, err := transportOf(spec, login, &distrust)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+spec.HostPort(),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return account.Dial(ctx, "tcp", address) }),
		grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(password(login)), grpc.WithIdleTimeout(0),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(device.MaxReplyBytes)),
		// By default a gRPC server hangs up on pings that are less than five minutes apart.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute}))
	if err != nil {
		return nil, err
	}
	d := &session{conn: conn, client: pb.NewGNMIClient(conn), schema: s, sync: spec.GetSync()}
	d.encoding = pb.Encoding(pb.Encoding_value[cmp.Or(spec.GetEncoding(), "JSON_IETF")])
	has, err := d.client.Capabilities(ctx, &pb.CapabilityRequest{})
	if why := distrust.Load(); err != nil && why != nil {
		err = *why
	} else if err == nil && !slices.Contains(has.GetSupportedEncodings(), d.encoding) {
		err = fmt.Errorf("spec.encoding: the device has %v, and not %s", has.GetSupportedEncodings(), d.encoding)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *session) Capabilities() []string { return []string{d.encoding.String()} }

func (d *session) Close() { _ = d.conn.Close() }

// transportOf keeps the reason for not trusting a certificate, which gRPC passes on only as text.
func transportOf(spec *v1alpha1.TargetSpec, login secret.Values, distrust *atomic.Pointer[error]) (credentials.TransportCredentials, error) {
	trust := spec.GetTls()
	if trust.GetPlaintext() {
		return insecure.NewCredentials(), nil
	}
	host, _, _ := net.SplitHostPort(spec.HostPort())
	name := cmp.Or(trust.GetServerName(), host)
	// VerifyConnection does the checking, so that a pinned certificate needs no authority.
	cfg := &tls.Config{ServerName: name, InsecureSkipVerify: true, VerifyConnection: func(cs tls.ConnectionState) error {
		err := verify(trust, name, cs.PeerCertificates)
		if err != nil {
			distrust.Store(&err)
		}
		return err
	}}
	if login["tls.crt"] != nil {
		own, err := tls.X509KeyPair(login["tls.crt"], login["tls.key"])
		if err != nil {
			return nil, errors.New("spec.credentials: tls.crt and tls.key are not a certificate and its key in PEM")
		}
		cfg.Certificates = []tls.Certificate{own}
	}
	return credentials.NewTLS(cfg), nil
}

func verify(trust *v1alpha1.TargetTLS, name string, chain []*x509.Certificate) error {
	const field = "spec.tls.fingerprint"
	fingerprint := device.Fingerprint(chain[0].Raw)
	if trust.GetSkipVerify() || trust.GetFingerprint() == fingerprint {
		return nil
	} else if trust.GetFingerprint() != "" {
		return device.Untrusted("its certificate is not the pinned one", fingerprint, field)
	}
	opts := x509.VerifyOptions{DNSName: name, Intermediates: x509.NewCertPool()}
	if trust.GetCa() != "" {
		opts.Roots = x509.NewCertPool()
		opts.Roots.AppendCertsFromPEM([]byte(trust.GetCa()))
	}
	for _, c := range chain[1:] {
		opts.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(opts); err != nil {
		return device.Untrusted(err.Error(), fingerprint, field)
	}
	return nil
}

type password secret.Values

func (p password) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if p["username"] == nil {
		return nil, nil
	}
	return map[string]string{"username": string(p["username"]), "password": string(p["password"])}, nil
}

func (password) RequireTransportSecurity() bool { return false }
