package peer

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

// Kube is a real etcd and kube-apiserver, with RBAC on. It has no kubelets, so Nodes and Pods are
// whatever is written to them.
type Kube struct {
	// Address is the API server's host and port, and Kubeconfig the path of an administrator's file.
	Address, Kubeconfig string
	Etcd, APIServer     *Process
	// ControllerManager is nil until it is started.
	ControllerManager *Process

	dir, etcdURL, token string
	// life picks the part of etcd that the API server uses.
	life int
}

// StartKube starts a cluster with its files in dir, and returns once the API server is ready.
func StartKube(ctx context.Context, dir string) (*Kube, error) {
	dir, err := filepath.Abs(filepath.Join(dir, "kube"))
	if err != nil {
		return nil, err
	}
	k := &Kube{Address: FreeAddress(), dir: dir, etcdURL: "http://" + FreeAddress(), token: rand.Text()}
	if err := k.writeCredentials(); err != nil {
		return nil, err
	}
	peerURL := "http://" + FreeAddress()
	k.Etcd, err = Start(k.path("etcd.log"), nil, "etcd", "--data-dir", k.path("etcd"), "--log-level", "warn",
		"--listen-client-urls", k.etcdURL, "--advertise-client-urls", k.etcdURL,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default="+peerURL)
	if err == nil {
		err = k.StartAPIServer(ctx)
	}
	if err != nil {
		k.Stop()
		return nil, err
	}
	return k, nil
}

func (k *Kube) path(name string) string { return filepath.Join(k.dir, name) }

func (k *Kube) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err = errors.Join(err, os.MkdirAll(k.dir, 0o700)); err != nil {
		return err
	}
	k.Kubeconfig, err = k.WriteKubeconfig("admin", Access{})
	return errors.Join(err,
		os.WriteFile(k.path("accounts.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(k.path("tokens.csv"), []byte(k.token+",admin,admin,system:masters\n"), 0o600))
}

// StartAPIServer starts an API server that is not running, at the address and on the data that it had.
func (k *Kube) StartAPIServer(ctx context.Context) (err error) {
	_, port, _ := net.SplitHostPort(k.Address)
	k.APIServer, err = Start(k.path("apiserver.log"), nil, "kube-apiserver",
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--etcd-servers", k.etcdURL, "--etcd-prefix", "/life-"+strconv.Itoa(k.life), "--cert-dir", k.dir,
		"--token-auth-file", k.path("tokens.csv"), "--authorization-mode", "RBAC", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "https://kubernetes.default.svc",
		"--service-account-key-file", k.path("accounts.key"), "--service-account-signing-key-file", k.path("accounts.key"),
		// These two wait for controllers that do not run here.
		"--disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
	if err != nil {
		return err
	}
	return k.APIServer.Await(ctx, func() error {
		return k.answers(ctx, "/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default")
	})
}

// StopAPIServer kills the API server.
func (k *Kube) StopAPIServer() { k.APIServer.Kill() }

// Rebuild puts an empty cluster in this one's place, with the same address, certificate and administrator.
func (k *Kube) Rebuild(ctx context.Context) error {
	k.StopAPIServer()
	k.life++
	return k.StartAPIServer(ctx)
}

// StartControllerManager starts the controllers that empty deleted namespaces and collect garbage.
func (k *Kube) StartControllerManager() (err error) {
	k.ControllerManager, err = Start(k.path("controller-manager.log"), nil, "kube-controller-manager", "--kubeconfig", k.Kubeconfig,
		"--controllers", "namespace-controller,garbage-collector-controller", "--leader-elect=false", "--secure-port", "0")
	return err
}

// Stop kills all that is running.
func (k *Kube) Stop() {
	for _, p := range []*Process{k.ControllerManager, k.APIServer, k.Etcd} {
		if p != nil {
			p.Kill()
		}
	}
}
