//go:build e2e

package netconfig_test

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/tools/lab/netdevice"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2EASchemaFromGit(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	git := func(args ...string) string {
		out, err := peer.Command(dir, nil, "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	commit := func(files map[string]string) {
		for name, text := range files {
			r.must(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
			r.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		git("add", ".")
		git("commit", "-m", "models")
	}
	module := func(name string) string {
		return fmt.Sprintf(`/* x */ module %s { namespace "urn:%[1]s"; prefix p; }`, name)
	}
	git("init", "-b", "main")
	r.must(os.MkdirAll(filepath.Join(dir, "yang/own"), 0o700))
	r.must(os.Symlink("../../other/outside.yang", filepath.Join(dir, "yang/own/link.yang")))
	commit(map[string]string{"yang/own/a.yang": module("a"), "yang/own/a-tools.yang": module("a-tools"), "other/outside.yang": "broken"})
	git("tag", "-a", "v1", "-m", "v1")
	first := git("rev-parse", "HEAD")
	commit(map[string]string{"yang/own/b.yang": module("b")})

	program, err := exec.LookPath("git")
	r.must(err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != netdevice.Password {
			http.Error(w, "private page", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, req)
	}))
	defer server.Close()
	from := func(more string) string {
		return manifest("Schema", "git", "", fmt.Sprintf(`repositories: [{repoURL: "%s/.git", dirs: [{src: yang, dst: m}], schema: {models: [m/own], excludes: [tools]}, %s}]`, server.URL, more))
	}
	for ref, modules := range map[string]int32{"ref: v1": 1, "kind: branch, ref: main": 2, fmt.Sprintf("kind: hash, ref: %q", first): 1} {
		r.apply(from("credentials: login, " + ref))
		if got := hosttest.Await(r.System, key("schema", "git"), func(*v1alpha1.Schema) bool { return true }).GetStatus().GetModules(); got != modules {
			t.Errorf("%s has %d modules, want %d", ref, got, modules)
		}
	}
	r.publish(from("ref: v1"))
	if message := r.AwaitReason(key("schema", "git"), "FetchFailed"); !strings.Contains(message, "authentication") || strings.Contains(message, "private page") {
		t.Error(message)
	}
}
