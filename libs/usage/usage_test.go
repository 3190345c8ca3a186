package usage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/bus"
)

var now = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)

func TestManySamplesGoInSeveralMessagesAndComeBack(t *testing.T) {
	msgs, err := Msgs("east", "shop", slices.Repeat([]Sample{{Pod: "web.0", Container: "app", CPUCores: new(0.0)}}, perMessage+1))
	if err != nil || len(msgs) != 2 {
		t.Fatal(len(msgs), err)
	}
	tenant, got, err := Parse(bus.Entry{Subject: msgs[1].Subject, Data: msgs[1].Data, Time: now})
	if err != nil || tenant.Tenant() != "east/shop" || len(got) != 1 || *got[0].CPUCores != 0 || got[0].MemoryBytes != nil || !got[0].Time.Equal(now) {
		t.Errorf("got %v, %+v, %v", tenant, got, err)
	}
}

func TestRefusals(t *testing.T) {
	for fields, want := range map[string]string{
		`"cpu":1`:                                    `"cpu"`,
		`"cpuCores":"500m"`:                          "cpuCores",
		`"cpuCores":-1`:                              "cpuCores must be from 0",
		`"memoryBytes":1e20`:                         "memoryBytes must be from 0",
		`"oomKilled":false`:                          "none of",
		`"cpuCores":1,"owner":{"kind":"Job"}`:        "owner needs",
		`"cpuCores":1,"time":"2027-01-02T01:00:00Z"`: "clock",
	} {
		_, _, err := Parse(bus.Entry{Subject: Subject("a", "b"), Time: now, Data: []byte(`{"samples":[{"pod":"p","container":"c",` + fields + `}]}`)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
	for _, subject := range []string{"keelson.usage.a", "keelson.usage.a.b.c", "keelson.usage.a/b.c"} {
		if _, _, err := Parse(bus.Entry{Subject: subject, Data: []byte(`{}`)}); err == nil {
			t.Errorf("%s was taken", subject)
		}
	}
}
