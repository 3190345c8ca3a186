package reconcile

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
)

func TestAReplicaThatWasLongAwayBringsNoObjectBack(t *testing.T) {
	t.Parallel()
	rt := New(bustest.Start(t, 1).Connect(), Options{Service: "dns", Replica: "a", Retention: time.Hour})
	Register(rt, Controller[*v1alpha1.DNSRecord]{Reconcile: func(context.Context, *Run[*v1alpha1.DNSRecord]) error { return nil }})
	c, subject := rt.controllers[0], "keelson.intent.dnsrecord.default.default.www"
	c.intentArrived(bus.Entry{Subject: subject, Seq: 1, Time: time.Now(), Data: []byte(`{}`)})

	c.intentArrived(bus.Entry{Subject: subject, Blind: time.Minute})
	if len(c.objects) != 1 {
		t.Fatal("the intent was lost with its stream")
	}
	// In this time another replica can have made the object, deleted it, and removed all trace of it.
	c.intentArrived(bus.Entry{Subject: subject, Blind: 2 * time.Hour})
	if len(c.objects) != 0 {
		t.Error("the intent is still to be carried out")
	}
}

func TestAManifestMustFitInARecordAndItsHeaders(t *testing.T) {
	const maxPayload = 1 << 20
	key := api.Key{Kind: "config", Cluster: "c", Namespace: "n", Name: "a"}
	config := func(secrets int) bus.Intent {
		var users []string
		for i := range secrets {
			users = append(users, fmt.Sprintf(`{"password":{"secretKeyRef":{"name":"%0200d","key":"k"}}}`, i))
		}
		return bus.Intent{Key: key, Data: fmt.Appendf(nil, `{"metadata":{"labels":{"keelson.dev/target":"t"}},
			"spec":{"priority":1,"config":[{"path":"/users","value":{"user":[%s]}}]}}`, strings.Join(users, ","))}
	}
	// JSON writes a control character as six bytes.
	swelling, _ := config(1).Object()
	swelling.GetMetadata().Annotations = map[string]string{"a": strings.Repeat("\x01", maxPayload/5)}
	data, _ := proto.Marshal(swelling)
	for want, in := range map[string]bus.Intent{"<nil>": config(100), "too many": config(400), "as JSON": {Key: key, Data: data, Protobuf: true}} {
		if got := fmt.Sprint(parsePending(in, maxPayload).err); !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %s", got, want)
		}
	}
}
