package peer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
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
