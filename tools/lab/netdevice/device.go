// Package netdevice is a simulated network device that speaks gNMI over TLS, with faults on demand.
package netdevice

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"math/big"
	"net"
	"sync"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	ext "github.com/openconfig/gnmi/proto/gnmi_ext"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// The device's login.
const (
	Username = "admin"
	Password = "simulated-login"
)

// Store holds a device's configuration. Its calls never overlap, but for Subscribe.
type Store interface {
	Get(path *pb.Path, encoding pb.Encoding) ([]*pb.Notification, error)
	// Set makes all of a request or none, and returns what takes it back.
	Set(*pb.SetRequest) (undo func(), err error)
	Subscribe(pb.GNMI_SubscribeServer) error
	// Erase empties the configuration.
	Erase()
}

// Hooks bring about faults. They are called with the device locked.
type Hooks struct {
	// BeforeSet may change a request, or refuse it.
	BeforeSet func(*pb.SetRequest) error
	// CutsOff says whether a request makes the device unreachable until it has rolled back.
	CutsOff func(*pb.SetRequest) bool
	// Call is told of each Get and Set before it is served, even if its client goes away meanwhile.
	Call func()
	// NoConfirm refuses the commit-confirmed extension.
	NoConfirm bool
}

// Device is a running gNMI server.
type Device struct {
	pb.UnimplementedGNMIServer
	// Address is where it listens, and Fingerprint that of its certificate.
	Address, Fingerprint string
	cert                 tls.Certificate
	store                Store

	mu     sync.Mutex
	server *grpc.Server
	hooks  Hooks
	writes int
	commit *commit
}

// A commit waits for its confirmation.
type commit struct {
	id     string
	undo   func()
	timer  *time.Timer
	cutOff bool
}

// Start serves a store at an address, whose port may be 0.
func Start(address string, store Store) (*Device, error) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(der)
	d := &Device{store: store, cert: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}}
	d.Fingerprint = "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
	d.Address, err = d.listen(address)
	return d, err
}

// Certificate returns the device's self-signed certificate.
func (d *Device) Certificate() []byte { return d.cert.Certificate[0] }

func (d *Device) listen(address string) (string, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&d.cert)), grpc.MaxRecvMsgSize(256<<20))
	pb.RegisterGNMIServer(server, d)
	d.locked(func() { d.server = server })
	go func() { _ = server.Serve(l) }()
	return l.Addr().String(), nil
}

func (d *Device) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// Stop ends all connections and stops listening.
func (d *Device) Stop() {
	var server *grpc.Server
	d.locked(func() { server = d.server })
	server.Stop()
}

// Reboot ends all connections, and comes back without any configuration.
func (d *Device) Reboot() error {
	d.Stop()
	d.locked(func() {
		d.commit = nil
		d.store.Erase()
	})
	_, err := d.listen(d.Address)
	return err
}

// SetHooks replaces the hooks.
func (d *Device) SetHooks(h Hooks) { d.locked(func() { d.hooks = h }) }

// Writes returns how many Sets have changed, or tried to change, the configuration.
func (d *Device) Writes() (n int) {
	d.locked(func() { n = d.writes })
	return n
}

// Unconfirmed reports whether a commit is waiting.
func (d *Device) Unconfirmed() (waiting bool) {
	d.locked(func() { waiting = d.commit != nil })
	return waiting
}

func (d *Device) called() {
	if d.hooks.Call != nil {
		d.hooks.Call()
	}
}

// admit is called with the device locked.
func (d *Device) admit(ctx context.Context) error {
	if d.commit != nil && d.commit.cutOff {
		return status.Error(codes.Unavailable, "no route to the device")
	}
	user, password := metadata.ValueFromIncomingContext(ctx, "username"), metadata.ValueFromIncomingContext(ctx, "password")
	if len(user) != 1 || len(password) != 1 || user[0] != Username || password[0] != Password {
		return status.Error(codes.Unauthenticated, "wrong username or password")
	}
	return nil
}

// Capabilities implements gNMI.
func (d *Device) Capabilities(ctx context.Context, _ *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &pb.CapabilityResponse{GNMIVersion: "0.10.0", SupportedEncodings: []pb.Encoding{pb.Encoding_JSON_IETF, pb.Encoding_PROTO}}, d.admit(ctx)
}

// Get implements gNMI.
func (d *Device) Get(ctx context.Context, req *pb.GetRequest) (*pb.GetResponse, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.called()
	if err := d.admit(ctx); err != nil {
		return nil, err
	}
	reply := &pb.GetResponse{}
	for _, path := range req.GetPath() {
		found, err := d.store.Get(path, req.GetEncoding())
		if err != nil {
			return nil, err
		}
		reply.Notification = append(reply.Notification, found...)
	}
	return reply, nil
}

// Subscribe implements gNMI.
func (d *Device) Subscribe(stream pb.GNMI_SubscribeServer) (err error) {
	if d.locked(func() { err = d.admit(stream.Context()) }); err != nil {
		return err
	}
	return d.store.Subscribe(stream)
}

// Set implements gNMI, with the commit-confirmed extension.
func (d *Device) Set(ctx context.Context, req *pb.SetRequest) (*pb.SetResponse, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.called()
	var asked *ext.Commit
	for _, e := range req.GetExtension() {
		asked = e.GetCommit()
	}
	switch err := d.admit(ctx); {
	case err != nil:
		return nil, err
	case asked != nil && d.hooks.NoConfirm:
		return nil, status.Error(codes.Unimplemented, "no extensions")
	case asked != nil && asked.GetCommit() == nil:
		return &pb.SetResponse{}, d.conclude(asked.GetId(), asked.GetCancel() != nil)
	case d.commit != nil:
		return nil, status.Error(codes.FailedPrecondition, "a commit is waiting for its confirmation")
	}
	if d.writes++; d.hooks.BeforeSet != nil {
		if err := d.hooks.BeforeSet(req); err != nil {
			return nil, err
		}
	}
	undo, err := d.store.Set(req)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if asked != nil {
		d.commit = &commit{id: asked.GetId(), undo: undo, cutOff: d.hooks.CutsOff != nil && d.hooks.CutsOff(req)}
		d.commit.timer = time.AfterFunc(asked.GetCommit().GetRollbackDuration().AsDuration(), func() {
			d.locked(func() { _ = d.conclude(asked.GetId(), true) })
		})
	}
	return &pb.SetResponse{}, nil
}

func (d *Device) conclude(id string, rollBack bool) error {
	if d.commit == nil {
		return status.Error(codes.FailedPrecondition, "no commit is waiting")
	} else if d.commit.id != id {
		return status.Error(codes.InvalidArgument, "another commit is waiting")
	}
	if d.commit.timer.Stop(); rollBack {
		d.commit.undo()
	}
	d.commit = nil
	return nil
}
