package bus_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

func FuzzSubjectsRoundTrip(f *testing.F) {
	for _, name := range []string{"www", "ip-10-0-0-1.ec2.internal", "a_b", "system:node", "*.example.com", "2001:db8::1", "eth[name=1]", "*", ">", "a..b", "a b", ""} {
		f.Add("prod", "web", name)
		f.Add(name, name, "www")
	}
	f.Fuzz(func(t *testing.T, cluster, namespace, name string) {
		key := api.Key{Kind: "dnsrecord", Cluster: cluster, Namespace: namespace, Name: name}
		subject := bus.IntentSpace.Subject(key)
		space, back, err := bus.ParseSubject(subject)
		if key.Check() != nil {
			if err == nil && bus.IntentSpace.Subject(back) != subject {
				t.Fatalf("%q was read as %v, which has another subject", subject, back)
			}
			return
		}
		if err != nil || back != key || space != bus.IntentSpace || strings.Count(subject, ".") != 5 || strings.ContainsAny(subject, "*> ") {
			t.Fatalf("%v gave %q, and that %v, %v", key, subject, back, err)
		}
	})
}

func TestMalformedSubjectsAreExplained(t *testing.T) {
	for subject, want := range map[string]string{
		"keelson.intent.dnsrecord.default.www":             "KIND.CLUSTER.NAMESPACE.NAME",
		"keelson.intent.dnsrecord.default.web.www.example": "as in www_example",
		"keelson.intent.DNSRecord.default.web.www":         `must be written "dnsrecord"`,
		"keelson.intent.dnsrecrod.default.web.www":         `did you mean "DNSRecord"`,
		"keelson.intent.dnsrecord.default.*.www":           "namespace",
		"keelson.intent.dnsrecord.default.web.WWW":         `did you mean "www"`,
		"keelson.intent.pod.default.web.www":               "not published as an intent",
	} {
		if _, err := bus.ParseIntent(bus.Entry{Subject: subject}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", subject, err, want)
		}
	}
}

func TestAProducerCannotPoseAsAParent(t *testing.T) {
	msg := bus.NewMsg("keelson.intent.dnsrecord.default.web.a_floatingippool_keelson", nil)
	msg.Header.Set(bus.OriginHeader, "floatingippool/a")
	msg.Header.Set("keelson-op", " Delete")
	in, err := bus.ParseIntent(bus.Entry{Subject: msg.Subject, Header: msg.Header})
	if err != nil || in.Origin != bus.Direct || in.Op != bus.Delete {
		t.Errorf("got %+v, %v", in, err)
	}
}
