package peer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/home"
)

// Service is a running Keelson binary that serves /readyz.
type Service struct {
	*Process
	// HTTP is the address of its health and metrics.
	HTTP string
}

// StartService starts one of Keelson's binaries with KEELSON_HOME in dir, and its output in the
// file name.log there. It does not wait for it.
func StartService(dir, name string, env []string, binary string, args ...string) (*Service, error) {
	s := &Service{HTTP: FreeAddress()}
	var err error
	s.Process, err = Start(filepath.Join(dir, name+".log"), append([]string{HomeIn(dir)}, env...), Binary(binary), append(args, "--http", s.HTTP)...)
	return s, err
}

// HomeIn returns the setting of KEELSON_HOME that StartService uses for a folder.
func HomeIn(dir string) string { return "KEELSON_HOME=" + filepath.Join(dir, "home") }

// AwaitReady waits until the service says that it is ready.
func (s *Service) AwaitReady(ctx context.Context) error {
	return s.Await(ctx, func() error {
		_, err := s.Get(ctx, "/readyz")
		return err
	})
}

// Get returns the body of a page, which is the error unless the status is 200.
func (s *Service) Get(ctx context.Context, path string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.HTTP+path, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(body)))
	}
	return string(body), err
}

// Up is a running `keelson up`.
type Up struct {
	*Service
	// DNS is the address of its builtin server.
	DNS string
	dir string
}

// StartUp starts `keelson up` on free ports, with the data that it last had in dir. It does not wait for it.
func StartUp(dir string, env []string, flags ...string) (*Up, error) {
	u := &Up{DNS: FreeAddress(), dir: dir}
	var err error
	u.Service, err = StartService(dir, "up", env, "keelson", append([]string{"up", "--listen", FreeAddress(), "--dns", u.DNS}, flags...)...)
	return u, err
}

// Connect waits until it is ready, and connects with its credentials.
func (u *Up) Connect(ctx context.Context) (*client.Client, error) {
	if err := u.AwaitReady(ctx); err != nil {
		return nil, err
	}
	var access home.Access
	data, err := os.ReadFile(filepath.Join(u.dir, "home", "nats.json"))
	if err := errors.Join(err, json.Unmarshal(data, &access)); err != nil {
		return nil, err
	}
	conn, err := bus.Connect(bus.Options{URL: access.URL, User: access.User, Password: access.Password})
	return client.New(conn), err
}

// DigitalOceanAt returns the environment that makes a simulated DigitalOcean the default account.
func DigitalOceanAt(url string) []string {
	return []string{"DIGITALOCEAN_ACCESS_TOKEN=simulated", "DIGITALOCEAN_API_URL=" + url}
}
