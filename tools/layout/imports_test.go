package layout

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "keelson.dev/keelson/"

// forbidden says why one package may not depend on another, or nothing if it may.
func forbidden(from, to string, ships bool) string {
	service := func(pkg string) string {
		rest, is := strings.CutPrefix(pkg, module+"services/")
		if name, _, _ := strings.Cut(rest, "/"); is {
			return name
		}
		return ""
	}
	switch {
	case service(to) != "" && strings.HasPrefix(from, module+"libs/"):
		return "libs never import a service"
	case service(to) != "" && service(from) != "" && service(from) != service(to):
		return "a service never imports another"
	case ships && strings.HasPrefix(to, module+"tools/lab"):
		return "nothing that ships imports the lab"
	case to == "k8s.io/client-go/rest" && (strings.HasPrefix(from, module+"libs/") || (service(from) != "" && service(from) != "bridge" && ships)):
		return "only the bridge talks to Kubernetes"
	}
	return ""
}

func TestImports(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.Name}} {{.ImportPath}} {{join .Deps " "}}`, module+"libs/...", module+"services/...", module+"tools/keelson").Output()
	if err != nil || !strings.Contains(string(out), "keelson-ipam") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		for _, dep := range words[2:] {
			if why := forbidden(words[1], dep, words[0] == "main"); why != "" {
				t.Errorf("%s depends on %s, but %s", words[1], dep, why)
			}
		}
	}
}
