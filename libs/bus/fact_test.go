package bus_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

func TestAPodsFactChangesOnlyWithWhatMatters(t *testing.T) {
	const killed = `{"terminated":{"reason":"OOMKilled","exitCode":137,"finishedAt":"2027-01-01T00:00:00Z"}}`
	const running = `"state":{"running":{"startedAt":"2027-01-01T00:00:00Z"}}`
	const pod = `{"metadata":{"name":"p","ownerReferences":[{"kind":"ReplicaSet","name":"r","uid":"u1","controller":true}]},
		"spec":{"initContainers":[{"name":"migrate"}],"containers":[{"name":"app","image":"a","resources":{"requests":{"cpu":"1","ephemeral-storage":"1Gi"}}}]},
		"status":{"containerStatuses":[{"name":"app","restartCount":0,` + running + `}]}}`
	fact := func(from, to string) string {
		t.Helper()
		obj, err := api.KindByToken("pod").ParseJSON([]byte(strings.Replace(pod, from, to, 1)))
		if err != nil {
			t.Fatal(err)
		}
		msg, err := bus.FactMsg(api.KeyOf("c", obj), obj, bus.Bridge)
		if err != nil {
			t.Fatal(err)
		}
		return string(msg.Data)
	}
	for _, c := range []struct {
		from, to string
		matters  bool
	}{
		{`"restartCount":0`, `"restartCount":1,"lastState":{"terminated":{"reason":"Error"}}`, false},
		{`"restartCount":0`, `"resources":{"requests":{"cpu":"1"}}`, false},
		{"00:00:00Z", "01:00:00Z", false},
		{`"1Gi"`, `"2Gi"`, false},
		{"migrate", "other", false},
		{"u1", "u2", false},
		{`"restartCount":0`, `"lastState":` + killed, true},
		{`"restartCount":0`, `"resources":{"requests":{"cpu":"2"}}`, true},
		{`"migrate"`, `"proxy","restartPolicy":"Always"`, true},
		{`"r"`, `"s"`, true},
	} {
		if differs := fact(c.from, c.to) != fact("", ""); differs != c.matters {
			t.Errorf("%s for %s: the fact differs: %t", c.to, c.from, differs)
		}
	}
	if fact(running, `"state":`+killed) != fact(`"restartCount":0`, `"lastState":`+killed) {
		t.Error("the restart after a kill changes the fact")
	}
}
