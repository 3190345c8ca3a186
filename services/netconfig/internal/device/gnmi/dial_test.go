package gnmi_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/services/netconfig/internal/device"
	"keelson.dev/keelson/services/netconfig/internal/device/gnmi"
)

type server struct{ pb.UnimplementedGNMIServer }

func (server) Capabilities(context.Context, *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	return &pb.CapabilityResponse{SupportedEncodings: []pb.Encoding{pb.Encoding_JSON_IETF}}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func identity(t *testing.T) (tls.Certificate, secret.Values) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, secret.Values{
		"tls.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		"tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

func TestSigningInWithAClientCertificate(t *testing.T) {
	own, stranger := identity(t)
	_, known := identity(t)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(known["tls.crt"])
	s := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	})))
	pb.RegisterGNMIServer(s, server{})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = s.Serve(listener) }()
	defer s.Stop()
	spec := &v1alpha1.TargetSpec{Protocol: "gnmi", Address: listener.Addr().String(), Tls: &v1alpha1.TargetTLS{Fingerprint: device.Fingerprint(own.Certificate[0])}}
	for name, login := range map[string]secret.Values{"known": known, "stranger": stranger, "none": nil} {
		session, err := gnmi.Dial(t.Context(), spec, login, nil)
		if err == nil {
			session.Close()
		}
		if (err == nil) != (name == "known") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
