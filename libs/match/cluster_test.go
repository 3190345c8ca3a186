package match

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

func parse[T api.Object](t *testing.T, text string) T {
	t.Helper()
	obj, err := api.KindFor[T]().ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return obj.(T)
}

func TestWhichNodesMatch(t *testing.T) {
	const ready, running = `"status":{"conditions":[{"type":"Ready","status":"True"}]}`, `"spec":{"nodeName":"n"},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}`
	const tainted = `"spec":{"taints":[{"key":"k","value":"v","effect":"PreferNoSchedule"}]},` + ready
	const ingress = `"metadata":{"namespace":"in","labels":{"app":"nginx"}},`
	for _, c := range []struct {
		name, match, node, pod string
		want                   bool
	}{
		{"a ready node", ``, ready, ``, true},
		{"an unknown one", ``, `"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}`, ``, false},
		{"no toleration makes up for Ready", `"tolerations":[{"operator":"Exists"}]`, ``, ``, false},
		{"includeNotReady does", `"includeNotReady":true`, `"spec":{"taints":[{"key":"node.kubernetes.io/unreachable"}]}`, ``, true},
		{"one that is being deleted", ``, `"metadata":{"deletionTimestamp":"2027-01-01T00:00:00Z"},` + ready, ``, false},
		{"a set selector", `"nodeLabel":"a in (x,y),!b"`, `"metadata":{"labels":{"a":"y"}},` + ready, ``, true},
		{"another label", `"nodeLabel":"a=x"`, `"metadata":{"labels":{"a":"y"}},` + ready, ``, false},
		{"any taint", ``, tainted, ``, false},
		{"a tolerated taint", `"tolerations":[{"key":"k","value":"v"}]`, tainted, ``, true},
		{"another value", `"tolerations":[{"key":"k"}]`, tainted, ``, false},
		{"another effect", `"tolerations":[{"key":"k","operator":"Exists","effect":"NoExecute"}]`, tainted, ``, false},
		{"a cordon", ``, `"spec":{"unschedulable":true},` + ready, ``, false},
		{"a tolerated cordon", `"tolerations":[{"key":"node.kubernetes.io/unschedulable","effect":"NoSchedule"}]`, `"spec":{"unschedulable":true},` + ready, ``, true},
		{"its pod", `"podLabel":"app=nginx"`, ready, ingress + running, true},
		{"any pod of the namespace", `"podNamespace":"in"`, ready, ingress + running, true},
		{"a pod of another namespace", `"podNamespace":"out","podLabel":"app=nginx"`, ready, ingress + running, false},
		{"a pod that is not ready", `"podNamespace":"in"`, ready, ingress + `"spec":{"nodeName":"n"},"status":{"phase":"Running"}`, false},
		{"a terminating pod", `"podNamespace":"in"`, ready, `"metadata":{"namespace":"in","deletionTimestamp":"2027-01-01T00:00:00Z"},` + running, false},
	} {
		s, err := compile("", parse[*v1alpha1.NodeDNSRecordSet](t, `{"spec":{"match":{`+c.match+`}}}`).GetSpec().GetMatch())
		if err != nil {
			t.Fatal(err)
		}
		fact := parse[*v1alpha1.Node](t, "{"+c.node+"}")
		fact.Metadata.Name = "n"
		cl := newCluster()
		cl.setNode("n", NewNode(fact))
		cl.setPod("p", newPod(parse[*v1alpha1.Pod](t, "{"+c.pod+"}")))
		if got := len(cl.selected(s)) == 1; got != c.want {
			t.Errorf("%s: matched is %v", c.name, got)
		}
	}
}

func TestASelectorIsToldExactlyWhenItsResultChanges(t *testing.T) {
	labels := rapid.MapOf(rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]string{"x", "y"}))
	selectors, names := rapid.SampledFrom([]string{"", "a=x", "a in (x,y)", "a!=x", "b,a==y"}), rapid.SampledFrom([]string{"1", "2", "3"})
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster()
		for i := range 4 {
			s, _ := compile(fmt.Sprint(i), &v1alpha1.Match{
				NodeLabel: selectors.Draw(t, "nodes"), PodLabel: selectors.Draw(t, "pods"), PodNamespace: rapid.SampledFrom([]string{"", "1"}).Draw(t, "namespace"),
			})
			c.addSelector(s)
		}
		// This looks at every node and pod, and uses no index.
		results := func() map[string][]string {
			all := map[string][]string{}
			for topic, s := range c.selectors {
				for _, name := range []string{"1", "2", "3"} {
					hasPod := !s.needsPod()
					for _, p := range c.pods {
						hasPod = hasPod || (p.node == name && s.takesPod(p))
					}
					if hasPod && s.takesNode(c.nodes[name]) {
						all[topic] = append(all[topic], name)
					}
				}
			}
			return all
		}
		for range 30 {
			before, name := results(), names.Draw(t, "name")
			var told []news
			switch rapid.IntRange(0, 5).Draw(t, "step") {
			case 0:
				told = c.setNode(name, nil)
			case 1:
				told = c.setPod(name, nil)
			case 2, 3:
				told = c.setNode(name, &Node{Name: name, Ready: rapid.IntRange(0, 3).Draw(t, "ready") > 0, Labels: labels.Draw(t, "labels")})
			default:
				told = c.setPod(name, &pod{namespace: names.Draw(t, "namespace"), node: names.Draw(t, "node"), labels: labels.Draw(t, "labels")})
			}
			for topic, s := range c.selectors {
				var got []string
				for _, n := range c.selected(s) {
					got = append(got, n.Name)
				}
				lost := slices.ContainsFunc(before[topic], func(n string) bool { return !slices.Contains(got, n) })
				wasTold := slices.ContainsFunc(told, func(n news) bool { return n.topic == topic })
				if !slices.Equal(got, results()[topic]) || wasTold == slices.Equal(got, before[topic]) || lost != slices.Contains(told, news{topic, true}) {
					t.Fatalf("%v went from %v to %v (want %v), and was told %v", s.match, before[topic], got, results()[topic], told)
				}
			}
		}
	})
}

func TestFactsAreTrustedOnlyWhileAPulseVouchesForTheirMark(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		freshness
		want trust
	}{
		"direct facts":               {freshness{}, fresh},
		"a bridge at work":           {freshness{mark: 5, synced: true, pulseMark: 5, pulseAt: now}, fresh},
		"a dead bridge":              {freshness{mark: 5, synced: true, pulseMark: 5, pulseAt: now.Add(-bus.PulseTimeout)}, stale},
		"a half-synced bridge":       {freshness{mark: 5, pulseMark: 5, pulseAt: now}, stale},
		"a mirror that is behind":    {freshness{mark: 5, synced: true, pulseMark: 9, pulseAt: now}, stale},
		"facts lost under a bridge":  {freshness{pulseMark: 5, pulseAt: now}, stale},
		"a pulse lost with a server": {freshness{mark: 5, synced: true}, stale},
	} {
		c.judge(now)
		if (c.objection("prod") == nil) != (c.want == fresh) || c.trust == stale {
			t.Errorf("%s: at first the trust is %d, with the objection %v", name, c.trust, c.objection("prod"))
		}
		if c.judge(now.Add(settleTime)); c.trust != c.want {
			t.Errorf("%s: the trust is %d, want %d", name, c.trust, c.want)
		}
	}
}
