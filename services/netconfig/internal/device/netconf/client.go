// Package netconf reads and writes a device through NETCONF 1.0 or 1.1 over SSH.
package netconf

import (
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

const (
	namespace = "urn:ietf:params:xml:ns:netconf:base:1.0"
	urnPrefix = "urn:ietf:params:netconf:"
	hello     = `<?xml version="1.0" encoding="UTF-8"?><hello xmlns="` + namespace + `"><capabilities>` +
		`<capability>` + urnPrefix + `base:1.0</capability><capability>` + urnPrefix + `base:1.1</capability></capabilities></hello>`
)

// Client is one NETCONF session. It makes one call at a time.
type Client struct {
	conn    net.Conn
	ssh     *ssh.Client
	in      *bufio.Reader
	out     io.Writer
	offered []string
	chunked bool
	calls   int
}

// Connect signs in and exchanges hellos.
func Connect(ctx context.Context, spec *v1alpha1.TargetSpec, login secret.Values) (*Client, error) {
	cfg, err := sshConfig(spec.GetSsh(), login)
	if err != nil {
		return nil, err
	}
	conn, err := account.Dial(ctx, "tcp", spec.HostPort())
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn}
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.greet(spec.HostPort(), cfg); err != nil {
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

func sshConfig(trust *v1alpha1.TargetSSH, login secret.Values) (*ssh.ClientConfig, error) {
	cfg := &ssh.ClientConfig{User: string(login["username"]), HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		fingerprint, why := device.Fingerprint(key.Marshal()), "is not the pinned one"
		if trust.GetSkipVerify() || fingerprint == trust.GetFingerprint() {
			return nil
		} else if trust.GetFingerprint() == "" {
			why = "is unknown"
		}
		return device.Untrusted("its "+key.Type()+" host key "+why, fingerprint, "spec.ssh.fingerprint")
	}}
	if pem := login["ssh-privatekey"]; pem != nil {
		key, err := ssh.ParsePrivateKey(pem)
		if err != nil {
			return nil, errors.New("spec.credentials: ssh-privatekey is not a private key without a passphrase")
		}
		cfg.Auth = append(cfg.Auth, ssh.PublicKeys(key))
	}
	if password := string(login["password"]); password != "" {
		cfg.Auth = append(cfg.Auth, ssh.Password(password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}))
	}
	if cfg.User == "" || cfg.Auth == nil {
		return nil, errors.New("spec.credentials: the Secret needs username, and password or ssh-privatekey")
	}
	return cfg, nil
}

func (c *Client) greet(address string, cfg *ssh.ClientConfig) error {
	conn, channels, requests, err := ssh.NewClientConn(c.conn, address, cfg)
	if err != nil {
		return err
	}
	c.ssh = ssh.NewClient(conn, channels, requests)
	session, err := c.ssh.NewSession()
	if err != nil {
		return err
	}
	// The pipes fail only on a session that has started.
	c.out, _ = session.StdinPipe()
	in, _ := session.StdoutPipe()
	c.in = bufio.NewReaderSize(in, 32<<10)
	if err := session.RequestSubsystem("netconf"); err != nil {
		return fmt.Errorf("starting NETCONF: %w", err)
	}
	if _, err := c.out.Write(frame(hello, false)); err != nil {
		return err
	}
	var theirs struct {
		Capabilities []string `xml:"capabilities>capability"`
	}
	message, err := readMarked(c.in)
	if err == nil {
		err = xml.Unmarshal(message, &theirs)
	}
	if err != nil {
		return fmt.Errorf("reading the device's hello: %w", err)
	}
	for _, uri := range theirs.Capabilities {
		c.offered = append(c.offered, strings.TrimSpace(uri))
	}
	c.chunked = slices.Contains(c.offered, urnPrefix+"base:1.1")
	return c.probe()
}

// probe makes a first call that asks for nothing. Some servers leave a call unread that arrives
// together with the hello, until more comes, so a second one follows if the answer is late.
func (c *Client) probe() error {
	const nothing = `<get-config><source><running/></source><filter type="subtree"/></get-config>`
	if err := c.send("probe", nothing); err != nil {
		return err
	}
	again := time.AfterFunc(200*time.Millisecond, func() { _ = c.send("probe-again", nothing) })
	_, err := c.receive()
	if !again.Stop() && err == nil {
		_, err = c.receive()
	}
	return err
}

func (c *Client) send(id, operation string) error {
	_, err := c.out.Write(frame(`<rpc xmlns="`+namespace+`" message-id="`+id+`">`+operation+`</rpc>`, c.chunked))
	return err
}

func (c *Client) receive() ([]byte, error) {
	if c.chunked {
		return readChunked(c.in)
	}
	return readMarked(c.in)
}

// Close ends the session, with which the device drops its locks and undoes what was not confirmed.
func (c *Client) Close() { _ = c.conn.Close() }

func (c *Client) has(capability string) bool {
	return slices.ContainsFunc(c.offered, func(uri string) bool { return strings.HasPrefix(uri, urnPrefix+"capability:"+capability+":") })
}

type reply struct {
	XMLName xml.Name `xml:"rpc-reply"`
	ID      string   `xml:"message-id,attr"`
	Errors  []struct {
		Tag      string `xml:"error-tag"`
		Severity string `xml:"error-severity"`
		Path     string `xml:"error-path"`
		Message  string `xml:"error-message"`
	} `xml:"rpc-error"`
	Data *struct{} `xml:"data"`
}

// call returns the whole reply. An rpc-error is a Refusal, and any other error ends the session.
func (c *Client) call(ctx context.Context, operation string) ([]byte, reply, error) {
	defer context.AfterFunc(ctx, c.Close)()
	c.calls++
	id := strconv.Itoa(c.calls)
	var message []byte
	var r reply
	err := c.send(id, operation)
	if err == nil {
		message, err = c.receive()
	}
	if err == nil && (xml.Unmarshal(message, &r) != nil || r.ID != id && r.Errors == nil) {
		err = errors.New("the device's answer is not a reply to the call")
	}
	if err != nil {
		c.Close()
		return nil, r, fmt.Errorf("the NETCONF session has ended: %w", cmp.Or(ctx.Err(), err))
	}
	for _, e := range r.Errors {
		if tag := strings.TrimSpace(e.Tag); strings.TrimSpace(e.Severity) != "warning" {
			busy := tag == "lock-denied" || tag == "in-use" || tag == "resource-denied"
			return nil, r, &device.Refusal{Cause: strings.Join(strings.Fields(tag+": "+e.Message+" "+e.Path), " "), Busy: busy}
		}
	}
	return message, r, nil
}

func (c *Client) do(ctx context.Context, operations ...string) error {
	for _, operation := range operations {
		if _, _, err := c.call(ctx, operation); err != nil {
			return err
		}
	}
	return nil
}
