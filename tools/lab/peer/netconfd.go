package peer

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// The login of a Netconfd.
const (
	NetconfUser     = "admin"
	NetconfPassword = "simulated-login"
)

// Netconfd is a yuma123 NETCONF server. An SSH server in this process stands in for sshd, which
// needs root, and hands each session to the real netconf-subsystem.
type Netconfd struct {
	Address, Fingerprint string
	dir, port            string
	args                 []string
	listener             net.Listener

	mu      sync.Mutex
	process *Process
	conns   []net.Conn
	edits   int
}

// StartNetconfd starts a server without configuration, with further flags such as --module=FILE.
func StartNetconfd(ctx context.Context, args ...string) (*Netconfd, error) {
	// The path of a socket must be short.
	dir, err := os.MkdirTemp("", "netconfd")
	if err != nil {
		return nil, err
	}
	n := &Netconfd{dir: dir, args: args}
	if n.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	n.Address = n.listener.Addr().String()
	_, n.port, _ = net.SplitHostPort(n.Address)
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	n.Fingerprint = ssh.FingerprintSHA256(signer.PublicKey())
	cfg := &ssh.ServerConfig{PasswordCallback: func(c ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if c.User() != NetconfUser || string(password) != NetconfPassword {
			return nil, errors.New("wrong password")
		}
		return nil, nil
	}}
	cfg.AddHostKey(signer)
	go func() {
		for conn, err := n.listener.Accept(); err == nil; conn, err = n.listener.Accept() {
			go n.serve(conn, cfg)
		}
	}()
	return n, n.Reboot(ctx)
}

func (n *Netconfd) socket() string { return filepath.Join(n.dir, "ncx.sock") }

func (n *Netconfd) halt() {
	for _, conn := range n.conns {
		conn.Close()
	}
	if n.conns = nil; n.process != nil {
		n.process.Kill()
	}
}

// Reboot ends all sessions, and comes back without any configuration.
func (n *Netconfd) Reboot(ctx context.Context) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.halt()
	_ = os.Remove(n.socket())
	startup := filepath.Join(n.dir, "startup.xml")
	if err := os.WriteFile(startup, []byte(`<config xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"/>`), 0o600); err != nil {
		return err
	}
	args := []string{"--port=" + n.port, "--ncxserver-sockname=" + n.socket(), "--superuser=" + NetconfUser, "--startup=" + startup}
	if n.process, err = Start(filepath.Join(n.dir, "log"), nil, "netconfd", append(args, n.args...)...); err != nil {
		return err
	}
	return n.process.Await(ctx, func() error {
		_, err := os.Stat(n.socket())
		return err
	})
}

// Stop ends the server and removes its files.
func (n *Netconfd) Stop() {
	n.listener.Close()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.halt()
	_ = os.RemoveAll(n.dir)
}

// Edits returns how many edit-config calls have come in over SSH.
func (n *Netconfd) Edits() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.edits
}

// Write counts edits in what clients send.
func (n *Netconfd) Write(sent []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.edits += strings.Count(string(sent), "<edit-config>")
	return len(sent), nil
}

func (n *Netconfd) subsystem() *exec.Cmd {
	env := []string{"USER=" + NetconfUser, "SSH_CONNECTION=127.0.0.1 1 127.0.0.1 " + n.port}
	return Command(n.dir, env, "netconf-subsystem", "--ncxserver-sockname="+n.port+"@"+n.socket())
}

func (n *Netconfd) serve(conn net.Conn, cfg *ssh.ServerConfig) {
	defer conn.Close()
	n.mu.Lock()
	n.conns = append(n.conns, conn)
	n.mu.Unlock()
	_, channels, requests, err := ssh.NewServerConn(conn, cfg)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		if req := <-requests; req == nil || req.Reply(req.Type == "subsystem", nil) != nil {
			return
		}
		cmd := n.subsystem()
		cmd.Stdin, cmd.Stdout = io.TeeReader(channel, n), channel
		_ = cmd.Run()
		channel.Close()
	}
}
