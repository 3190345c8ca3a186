package manifest_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

func parse(text string, opts manifest.Options) ([]manifest.Item, error) {
	docs, err := document.Read("f.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return manifest.Parse(docs, opts)
}

const pool = `apiVersion: keelson.dev/v1alpha1
kind: FloatingIPPool
metadata:
  name: web
spec:
  provider: digitalocean
  region: nyc3
  desiredIPs: 2
  ips: [192.0.2.1]
  match:
    nodeLabel: role=ingress
    tolerations:
      - {key: k, effect: NoSchedule}
`

func TestFaultsAreNamedWithFileLineObjectFieldAndCause(t *testing.T) {
	const object = "FloatingIPPool default/web: "
	for _, c := range [][3]string{
		{"desiredIPs", "desiredIps", "f.yaml:8: " + object + `spec.desiredIps: unknown field; did you mean "desiredIPs"?`},
		{"    nodeLabel", "  podLabel: a\n  match2:\n    nodeLabel", `spec.podLabel: unknown field; did you mean to put it under "match"?`},
		{"IPs: 2", "IPs: two", "f.yaml:8: " + object + `spec.desiredIPs: must be a whole number below 2147483648, not "two"`},
		{"IPs: 2", "IPs: 2.5", "must be a whole number"},
		{"IPs: 2", "IPs: 010", "octal"},
		{"IPs: 2", "IPs: -1", "f.yaml:8: " + object + "spec.desiredIPs: must be greater than or equal to 0"},
		{"nyc3", "3", "spec.region: must be text, not 3; put it in quotes"},
		{"[192.0.2.1]", "192.0.2.1", "spec.ips: must be a list"},
		{"[192.0.2.1]", "[192.0.2.1, 192.0.2.256]", "f.yaml:9: " + object + `spec.ips[1]: "192.0.2.256" is not an IP address`},
		{"[192.0.2.1]", `["2001:db8::1", "2001:DB8:0::1"]`, "is listed twice"},
		{"role=ingress", "role in ingress", "f.yaml:11: " + object + `spec.match.nodeLabel: "role in ingress" is not a label selector`},
		{"NoSchedule", "NoShedule", "f.yaml:13: " + object + `spec.match.tolerations[0].effect: "NoShedule" is not one of NoSchedule, PreferNoSchedule, NoExecute; did you mean "NoSchedule"?`},
		{"name: web", "name: Web_1", `f.yaml:4: FloatingIPPool default/Web_1: metadata.name: the name "Web_1" must be lower-case letters, digits, and inner hyphens and dots, at most 253; did you mean "web-1"?`},
		{"  provider: digitalocean\n", "", "f.yaml:5: " + object + "spec.provider: is required"},
		{"FloatingIPPool", "FloatingPool", `f.yaml:1: unknown kind "FloatingPool"; did you mean "FloatingIPPool"?`},
		{"v1alpha1", "v1", "apiVersion: must be keelson.dev/v1alpha1"},
	} {
		items, err := parse(strings.Replace(pool, c[0], c[1], 1), manifest.Options{})
		if err == nil || !strings.Contains(err.Error(), c[2]) || items != nil {
			t.Errorf("%q gave\n%v\nwant\n%s", c[1], err, c[2])
		}
	}
}

func TestOrdinaryFormsGiveTheSameObject(t *testing.T) {
	clean, err := parse(pool, manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"flipop's":        strings.Replace(pool, "keelson.dev", "flipop.digitalocean.com", 1),
		"another case":    strings.NewReplacer("NoSchedule", "noschedule", "FloatingIPPool", "floatingIPPool").Replace(pool),
		"twice":           pool + "---\n" + pool,
		"with Namespace":  "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n" + pool,
		"null and no":     pool + "  dnsRecordSet:\n  takeFromForeignMachines: no\n",
		"kubectl's print": strings.Replace(pool, "  name: web\n", "  name: web\n  resourceVersion: \"7\"\n  finalizers: [a]\n  managedFields: [{fieldsV1: {}}]\n", 1) + "status: {whatever: 1}\n",
	} {
		items, err := parse(text, manifest.Options{})
		if err != nil || len(items) != 1 || items[0].Key != clean[0].Key || !api.SameSpec(items[0].Object, clean[0].Object) || items[0].Object.GetApiVersion() != api.APIVersion {
			t.Errorf("%s: got %v, %v", name, items, err)
		}
	}
}

func TestWhatIsAmbiguousIsRefused(t *testing.T) {
	if _, err := parse(pool+"---\n"+strings.Replace(pool, "nyc3", "ams3", 1), manifest.Options{}); err == nil || !strings.Contains(err.Error(), "is also at f.yaml:1") {
		t.Errorf("two versions of one object gave %v", err)
	}
	if _, err := parse(strings.Replace(pool, "name: web", "name: web\n  namespace: a", 1), manifest.Options{Namespace: "b"}); err == nil {
		t.Error("an object of another namespace was taken")
	}
}

func TestANodeIsNeverSilentlyUnready(t *testing.T) {
	const node = "kind: Node\nmetadata: {name: a}\nstatus: {conditions: [{type: ready, status: 'true'}], addresses: [{type: externalip, address: 192.0.2.1}]}"
	items, err := parse(node, manifest.Options{})
	if err != nil || !api.IsReady(items[0].Object) || items[0].Object.(*v1alpha1.Node).GetStatus().GetAddresses()[0].GetType() != "ExternalIP" {
		t.Errorf("another case gave %v, %v", items, err)
	}
	if _, err := parse(strings.Replace(node, "'true'", "'yes'", 1), manifest.Options{}); err == nil || !strings.Contains(err.Error(), "is not one of True, False") {
		t.Errorf("another word gave %v", err)
	}
}

func TestNoErrorQuotesASecret(t *testing.T) {
	for _, body := range []string{"data: {token: hunter2!}", "stringData: {token: 7654321}", "stringData: hunter2", "stringData: {token: [hunter2]}"} {
		_, err := parse("kind: Secret\nmetadata: {name: a}\n"+body, manifest.Options{})
		if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "7654321") {
			t.Errorf("%s gave %v", body, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(pool)
	f.Add(`{"kind":"Node","metadata":{"name":"a"},"status":{"addresses":[{"type":"ExternalIP","address":"::1"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		items, _ := parse(text, manifest.Options{})
		for _, item := range items {
			data, err := api.Marshal(item.Object)
			if err != nil {
				t.Fatal(err)
			}
			if again, err := parse(string(data), manifest.Options{}); err != nil || again[0].Key != item.Key || !api.SameSpec(again[0].Object, item.Object) {
				t.Fatalf("%s does not read back: %v", data, err)
			}
		}
	})
}
