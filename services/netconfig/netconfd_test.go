//go:build e2e

package netconfig_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/tools/lab/netdevice"
	"keelson.dev/keelson/tools/lab/peer"
)

type netconfBox struct {
	*peer.Netconfd
	t         *testing.T
	datastore string
}

// newNetconfd gives the device a rule that Keelson's copy of the model lacks, so that it has something to refuse.
func newNetconfd(t *testing.T, datastore string, args ...string) netconfBox {
	model, _ := netdevice.Models.ReadFile("models/lab-switch.yang")
	file := filepath.Join(t.TempDir(), "lab-switch.yang")
	strict := strings.Replace(string(model), "leaf location {", `leaf location { must ". != 'forbidden'" { error-message "no such place"; }`, 1)
	if err := os.WriteFile(file, []byte(strict), 0o600); err != nil {
		t.Fatal(err)
	}
	n, err := peer.StartNetconfd(bustest.Context(t), append(args, "--module="+file, "--target="+datastore)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Stop)
	return netconfBox{n, t, datastore}
}

func (b netconfBox) spec() string {
	return fmt.Sprintf("protocol: netconf, address: %q, ssh: {fingerprint: %q}, sync: {interval: 200ms}", b.Address, b.Fingerprint)
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// generic gives an element the shape that JSON has.
func (e element) generic() any {
	if e.Children == nil {
		return strings.TrimSpace(e.Text)
	}
	members := map[string]any{}
	for _, c := range e.Children {
		switch name := c.XMLName.Local; {
		case slices.Contains([]string{"interface", "rule", "dns", "vlans"}, name):
			items, _ := members[name].([]any)
			members[name] = append(items, c.generic())
		case c.XMLName.Space == "urn:keelson:lab-switch" && c.generic() != "", name == "data" && c.Children != nil:
			members[name] = c.generic()
		}
	}
	return members
}

func (b netconfBox) leaves() ([]string, error) {
	reply, err := b.Call("<get-config><source><running/></source></get-config>")
	var root element
	if err == nil {
		err = xml.Unmarshal([]byte(reply), &root)
	}
	return flatten("", root.generic()), err
}

func (b netconfBox) byHand(iface, leaf, value string) (err error) {
	const ns = ` xmlns="urn:keelson:lab-switch">`
	edit := fmt.Sprintf("<system"+ns+"<%s>%s</%[1]s></system>", leaf, value)
	if iface != "" {
		edit = fmt.Sprintf("<interfaces"+ns+"<interface><name>%s</name><%s>%s</%[2]s></interface></interfaces>", iface, leaf, value)
	}
	at := "<target><" + b.datastore + "/></target>"
	calls := []string{"<lock>" + at + "</lock>", "<edit-config>" + at + "<config>" + edit + "</config></edit-config>"}
	if b.datastore == "candidate" {
		calls = append(calls, "<commit/>")
	}
	// The lock is denied for good if Keelson has left changes in the candidate.
	bustest.Eventually(b.t, "the lock", func() bool {
		_, err = b.Call(calls...)
		return err == nil || !strings.Contains(err.Error(), "lock")
	})
	return err
}

func (netconfBox) refuse()         {}
func (b netconfBox) reboot() error { return b.Reboot(bustest.Context(b.t)) }
func (b netconfBox) writes() int   { return b.Edits() }

func TestE2ENetconfCandidate(t *testing.T) {
	runSuite(t, func(t *testing.T) box { return newNetconfd(t, "candidate") })
}

func TestE2ENetconf10RunningOnly(t *testing.T) {
	runSuite(t, func(t *testing.T) box { return newNetconfd(t, "running", "--protocols=netconf1.0") })
}

func TestE2EHostKeyAndGetSchema(t *testing.T) {
	r, b := newRig(t), newNetconfd(t, "candidate")
	r.publish(manifest("Target", "sw", "", fmt.Sprintf("protocol: netconf, address: %q, credentials: login, schema: switch", b.Address)))
	r.contains(r.AwaitReason(key("target", "sw"), "Untrusted"), b.Fingerprint, "spec.ssh.fingerprint")
	r.publish(manifest("Target", "sw", "", "credentials: login, schema: own, "+b.spec()))
	r.AwaitReason(key("target", "sw"), "SchemaNotReady")
	r.apply(manifest("Schema", "own", "", "fromTarget: sw"))
	// Only the device's own copy of the model has this rule.
	r.publish(config("c", 10, `{"lab-switch:system": {location: forbidden}}`))
	r.contains(r.AwaitReason(key("config", "c"), "InvalidConfig"), "no such place")
}

func TestE2ESomebodyElsesCandidateIsLeftAlone(t *testing.T) {
	r, b := newRig(t), newNetconfd(t, "candidate")
	r.apply(target("sw", "", b))
	_, err := b.Call(`<edit-config><target><candidate/></target><config><system xmlns="urn:keelson:lab-switch"><contact>draft</contact></system></config></edit-config>`)
	r.must(err)
	r.publish(config("c", 10, `{system: {hostname: ours}}`))
	r.AwaitReason(key("config", "c"), "DeviceBusy")
	r.holds(b)
	_, err = b.Call("<commit/>")
	r.must(err)
	r.comesToHold(b, "contact=draft", "hostname=ours")
}
