package yangcmd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"keelson.dev/keelson/tools/keelson/internal/yangcmd"
)

const module = `module m { yang-version 1.1; namespace urn:m; prefix m;
	list port { key name; leaf name { type string; } leaf mtu { type uint16; default 1500; }
		leaf id { type uint64; } leaf mss { type uint16; must ". < ../mtu"; } } }`

// run executes the command in a folder with the module and one input file, which is also standard input.
func run(t *testing.T, args, input string) (stdout, stderr string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"m.yang": module, "in": input} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return execute(args+" --schema .", input)
}

func execute(args, input string) (stdout, stderr string) {
	var out, notes strings.Builder
	cmd := yangcmd.New()
	cmd.SilenceUsage = true
	cmd.SetArgs(strings.Fields(args))
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	// Cobra prints the error that it returns.
	_ = cmd.Execute()
	return strings.Join(strings.Fields(out.String()), ""), strings.TrimSpace(notes.String())
}

func config(name, metadata string, priority int, value string) string {
	return fmt.Sprintf(`---
apiVersion: config.sdcio.dev/v1alpha1
kind: Config
metadata: {name: %s, %s}
spec:
  priority: %d
  config:
  - path: /port[name=a]
    value:
      %s
`, name, metadata, priority, value)
}

func TestCommands(t *testing.T) {
	const target, old = "labels: {config.sdcio.dev/targetName: ", "creationTimestamp: '2020-01-01T00:00:00Z'"
	twoTargets := config("a", target+"x}", 1, "mtu: 1") + config("b", target+"y}", 1, "mtu: 2")
	for _, c := range []struct{ name, args, input, stdout, stderr string }{
		{"valid", "validate in", "\ufeff{\"m:port\":\r\n[{\"name\":\"a\"}]}\r\n", "inisvalid", ""},
		{"invalid", "validate -", "{\"m:port\":[{\"name\":\"a\",\n\"mss\":1500}]}", "", "Error: -:2: /m:port[name=a]/mss: must: value \"1500\" fails `. < ../mtu`"},
		{"strict", "validate in", `{"port":[]}`, "", `Error: in:1: /: name: "port" needs its module: write m:port`},
		{"no module", "validate in --module x", "{}", "", "Error: module x is not in ."},
		{
			"priority", "merge -f in", config("a", "", 9, "{mtu: 1, id: 18446744073709551615}") + "---\n" + config("b", "", 2, "mtu: 2"),
			`{"m:port":[{"name":"a","mtu":2,"id":"18446744073709551615"}]}`, "",
		},
		{
			"tie", "merge -f -", config("a", "", 1, "mtu: 1") + config("b", old, 1, "mtu: 2"), `{"m:port":[{"name":"a","mtu":2}]}`,
			"warning: /m:port[name=a]/mtu: tie at priority 1: Config default/b wins over Config default/a, as it is older",
		},
		{
			"broken together", "merge -f in", config("a", "", 1, "mtu: 100") + config("b", "", 2, "mss: 200"), "",
			"Error: in:20: /m:port[name=a]/mss: must: value \"200\" fails `. < ../mtu` (set by Config default/b, Config default/a)",
		},
		{
			"overruled but wrong", "merge -f in", config("a", "", 1, "mtu: 1") + config("b", "", 2, "mtu: big"), "",
			`Error: in:20: /m:port[name=a]/mtu: type: value "big" is not an integer (set by Config default/b)`,
		},
		{"two targets", "merge -f in", twoTargets, "", "Error: in:12: the Configs are for different targets, x and y: choose one with --target"},
		{"one target", "merge -f in --target y", twoTargets, `{"m:port":[{"name":"a","mtu":2}]}`, ""},
		{"same name", "merge -f in", strings.Repeat(config("a", "", 1, "{}"), 2), "", "Error: in:12: Config default/a is also at in:2"},
		{"typo", "merge -f in", strings.Replace(config("a", "", 1, "{}"), "priority", "priorty", 1), "", "Error: in:6: spec.priorty is not a field of a Config"},
		{"wrong type", "merge -f in", strings.Replace(config("a", "", 7, "{}"), "7", "high", 1), "", "Error: in:6: spec.priority must be a whole number without quotes"},
		{"misspelled kind", "merge -f in", "kind: config", "", `Error: in:1: kind is "config", but must be spelled Config or ConfigSet`},
		{"other kind", "merge -f in", "kind: Target", "", "in:1: skipping a Target\nError: the input holds no Config"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if stdout, stderr := run(t, c.args, c.input); stdout != c.stdout || stderr != c.stderr {
				t.Errorf("got  %s | %s\nwant %s | %s", stdout, stderr, c.stdout, c.stderr)
			}
		})
	}
}
