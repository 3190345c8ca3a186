package peer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// Call makes NETCONF calls in one session of its own, which shares no code with Keelson's client,
// and returns the last reply. An rpc-error is an error.
func (n *Netconfd) Call(operations ...string) (reply string, err error) {
	const ns, end = `xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"`, "]]>]]>"
	cmd := n.subsystem()
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer func() {
		in.Close()
		_ = cmd.Wait()
	}()
	replies := bufio.NewReader(out)
	receive := func() (string, error) {
		var text strings.Builder
		for !strings.HasSuffix(text.String(), end) {
			part, err := replies.ReadString('>')
			if text.WriteString(part); err != nil {
				return "", err
			}
		}
		return strings.TrimSuffix(text.String(), end), nil
	}
	if _, err := receive(); err != nil {
		return "", err
	}
	fmt.Fprint(in, `<?xml version="1.0" encoding="UTF-8"?><hello `+ns+`><capabilities><capability>urn:ietf:params:netconf:base:1.0</capability></capabilities></hello>`+end)
	for _, operation := range append(operations, "<close-session/>") {
		// netconfd leaves a call unread that arrives together with the hello, until more comes.
		_, _ = io.WriteString(in, `<rpc message-id="1" `+ns+`>`+operation+`</rpc>`+end)
		stop := nudge(in)
		answer, err := receive()
		if stop(); err != nil {
			return "", err
		} else if strings.Contains(answer, "<rpc-error") {
			return "", errors.New(answer)
		} else if operation != "<close-session/>" {
			reply = answer
		}
	}
	return reply, nil
}

// nudge sends white space until it is stopped.
func nudge(w io.Writer) (stop func()) {
	ticker, done := time.NewTicker(100*time.Millisecond), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_, _ = io.WriteString(w, "\n")
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}
