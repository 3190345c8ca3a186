package peer

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"

	"keelson.dev/keelson/deploy"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: peer
contexts: [{name: peer, context: {cluster: peer, user: peer}}]
clusters: [{name: peer, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: peer, user: {token: %q}}]
`

// Access is a way into a cluster.
type Access struct {
	// Through is an address that stands for the API server's, such as a Proxy's.
	Through string
	// Token is the administrator's if empty.
	Token string
}

// WriteKubeconfig writes the file name.kubeconfig, and returns its path.
func (k *Kube) WriteKubeconfig(name string, a Access) (string, error) {
	path := k.path(name + ".kubeconfig")
	text := fmt.Appendf(nil, kubeconfig, cmp.Or(a.Through, k.Address), k.path("apiserver.crt"), cmp.Or(a.Token, k.token))
	return path, os.WriteFile(path, text, 0o600)
}

// Kubectl runs kubectl as the administrator, and returns its output. An error has its complaints.
func (k *Kube) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	var out, complaints strings.Builder
	cmd := Command(k.dir, []string{"KUBECONFIG=" + k.Kubeconfig}, "kubectl", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &complaints
	err := cmd.Start()
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
		err = cmd.Wait()
	}
	if err != nil {
		return out.String(), fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return out.String(), nil
}

// InstallCRDs installs Keelson's CRDs, and waits until they are served.
func (k *Kube) InstallCRDs(ctx context.Context) error {
	if _, err := k.Kubectl(ctx, deploy.CRDs(), "apply", "--server-side", "-f", "-"); err != nil {
		return err
	}
	// kubectl wait fails, and does not wait, on a CRD that has no conditions yet.
	return k.APIServer.Await(ctx, func() error {
		_, err := k.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}

// InstallBridgeRBAC installs the bridge's account and role, and returns a token that can do no more.
func (k *Kube) InstallBridgeRBAC(ctx context.Context) (token string, err error) {
	if _, err := k.Kubectl(ctx, deploy.BridgeRBAC, "apply", "--server-side", "-f", "-"); err != nil {
		return "", err
	}
	token, err = k.Kubectl(ctx, "", "create", "token", deploy.BridgeAccount, "-n", deploy.BridgeNamespace, "--duration", "24h")
	return strings.TrimSpace(token), err
}

// answers reports whether the API server serves each path.
func (k *Kube) answers(ctx context.Context, paths ...string) error {
	cert, err := os.ReadFile(k.path("apiserver.crt"))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer client.CloseIdleConnections()
	for _, path := range paths {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+k.Address+path, nil)
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+k.token)
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", path, resp.Status)
		}
	}
	return nil
}
