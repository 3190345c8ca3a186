//go:build e2e

package kube

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/secret"
)

func TestE2EAnInvalidResourceSaysWhyAndChangesNothing(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	if _, err := s.try(object("FloatingIPPool", "huge", "provider: digitalocean, desiredIPs: 1001"), "apply", "-f", "-"); err == nil || !strings.Contains(err.Error(), "spec.desiredIPs") {
		t.Errorf("the schema let a bad number through: %v", err)
	}
	s.apply(bindAccount(), record("good", "192.0.2.1"), record("bad", "192.0.2.300"), record("not-a-child.keelson", "192.0.2.1"))
	s.awaitField("dnsrecord/bad", readyReason+" "+readyMessage, "Invalid spec.addresses")
	s.awaitField("dnsrecord/not-a-child.keelson", readyReason+" "+readyMessage, "Invalid metadata.name")
	s.until("the Events", "Warning Invalid spec.addresses", func() string { return s.events("bad") })
	s.awaitReady("dnsrecord/good")

	s.apply(record("good", "nonsense"))
	s.awaitField("dnsrecord/good", "{.status.observedGeneration} "+readyReason, "2 Invalid")
	if got := s.resolve("good"); got != "[192.0.2.1]" {
		t.Errorf("the last accepted spec is no longer in force: %s", got)
	}
	s.apply(record("good", "192.0.2.2"))
	s.awaitReady("dnsrecord/good")
	if got := s.resolve("good"); got != "[192.0.2.2]" {
		t.Errorf("kubectl wait returned before the edit was in effect: %s", got)
	}
	s.kubectl("delete", "dnsrecords", "--all")
	s.awaitDNS("good")
}

func TestE2EAResourceReplacesADirectObjectOnlyWhenItAsksTo(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	s.apply(bindAccount())
	direct := hosttest.Objects(t, object("DNSRecord", "www", fmt.Sprintf("provider: bind, zone: %s, recordName: www.%s, addresses: [192.0.2.1]", zone, s.ns)))[0]
	direct.GetMetadata().Namespace = s.ns
	_, err := world.client.Apply(s.ctx, direct)
	s.must(err)
	s.awaitCondition(s.key("dnsrecord", "www"), api.Ready, "True")

	s.apply(record("www", "192.0.2.2"))
	s.awaitField("dnsrecord/www", readyMessage, "keelson.dev/take-over")
	s.kubectl("delete", "dnsrecord/www")
	s.apply(record("www", "192.0.2.2"))
	s.awaitField("dnsrecord/www", readyReason, api.ReasonNotOwner)
	if got := s.resolve("www"); got != "[192.0.2.1]" {
		t.Errorf("the direct object was touched: %s", got)
	}

	s.kubectl("annotate", "dnsrecord/www", "keelson.dev/take-over=true")
	s.awaitDNS("www", "192.0.2.2")
	s.awaitReady("dnsrecord/www")
}

func TestE2EAbandoningReleasesAResourceAndNamesWhatIsLeft(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	s.apply(bindAccount(), record("www", "192.0.2.1"))
	s.awaitReady("dnsrecord/www")
	value := secret.Subject(s.key(secret.Kind, "tsig"))
	good := s.last(bus.Secrets, value).Seq
	s.kubectl("patch", "secret/tsig", "-p", `{"stringData":{"tsigAlgorithm":"hmac-sha512"}}`)
	s.until("the changed Secret", "true", func() string { return fmt.Sprint(s.last(bus.Secrets, value).Seq > good) })

	s.kubectl("annotate", "dnsrecord/www", "keelson.dev/abandon=true")
	s.kubectl("delete", "dnsrecord/www")
	s.until("the Events", "Warning Abandoned left behind: the address records of www."+s.ns, func() string { return s.events("www") })
	if got := s.resolve("www"); got != "[192.0.2.1]" {
		t.Errorf("the record was cleaned up all the same: %s", got)
	}
}

func TestE2EOnlySharedSecretsThatAreReferredToLeaveTheCluster(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	s.apply(tsigSecret("unused", share), tsigSecret("private", ""), provider("waiting", "private"), bindAccount())
	s.awaitReady("provider/bind")
	s.awaitField("provider/waiting", readyReason, "SecretNotFound")
	subjects, err := world.client.Conn.Subjects(s.ctx, bus.Secrets, secret.Subject(s.key(secret.Kind, "*")))
	s.must(err)
	sealed := secret.Subject(s.key(secret.Kind, "tsig"))
	if len(subjects) != 1 || subjects[sealed] == 0 || bytes.Contains(s.last(bus.Secrets, sealed).Data, []byte(world.bind.Secret)) {
		t.Errorf("want only %s, and that sealed; got %v", sealed, subjects)
	}

	s.kubectl("label", "secret/private", "keelson.dev/share=true")
	s.awaitReady("provider/waiting")
	s.kubectl("label", "secret/private", "keelson.dev/share-")
	s.awaitField("provider/waiting", readyReason, "SecretDeleted")

	s.kubectl("delete", "provider/bind")
	s.until("the Secret that is no longer referred to", "", func() string { return string(s.last(bus.Secrets, sealed).Data) })
}
