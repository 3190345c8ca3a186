package netconf

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"testing"

	"golang.org/x/crypto/ssh"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func identity(t *testing.T) (ssh.Signer, []byte) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	return signer, pem.EncodeToMemory(block)
}

func TestSigningInWithAKey(t *testing.T) {
	host, stranger := identity(t)
	user, known := identity(t)
	server := &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "admin" || ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(user.PublicKey()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	server.AddHostKey(host)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	pinned := ssh.FingerprintSHA256(host.PublicKey())
	for name, c := range map[string]struct {
		key                []byte
		pin                string
		signsIn, untrusted bool
	}{
		"a known key":      {known, pinned, true, false},
		"a stranger's key": {stranger, pinned, false, false},
		"no host key":      {known, "", false, true},
		"another host key": {known, ssh.FingerprintSHA256(user.PublicKey()), false, true},
	} {
		signedIn := make(chan bool)
		go func() {
			conn, err := listener.Accept()
			if err == nil {
				_, _, _, err = ssh.NewServerConn(conn, server)
				_ = conn.Close()
			}
			signedIn <- err == nil
		}()
		spec := &v1alpha1.TargetSpec{Protocol: "netconf", Address: listener.Addr().String(), Ssh: &v1alpha1.TargetSSH{Fingerprint: c.pin}}
		// The server hangs up after the login, so there is always an error.
		_, err := Connect(t.Context(), spec, secret.Values{"username": []byte("admin"), "ssh-privatekey": c.key})
		if got := <-signedIn; got != c.signsIn || errors.Is(err, device.ErrUntrusted) != c.untrusted {
			t.Errorf("%s: signed in is %t, with %v", name, got, err)
		}
	}
}
