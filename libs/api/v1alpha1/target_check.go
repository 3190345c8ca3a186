package v1alpha1

import (
	"crypto/x509"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// HostPort returns the address with the protocol's port, if it has none.
func (x *TargetSpec) HostPort() string {
	if _, _, err := net.SplitHostPort(x.GetAddress()); err == nil {
		return x.GetAddress()
	}
	port := "57400"
	if x.GetProtocol() == "netconf" {
		port = "830"
	}
	return net.JoinHostPort(strings.Trim(x.GetAddress(), "[]"), port)
}

// ConfirmWithin returns confirmTimeout or its default.
func (x *TargetSpec) ConfirmWithin() time.Duration {
	return durationOr(x.GetConfirmTimeout(), 30*time.Second)
}

// Every returns the interval or its default.
func (x *TargetSync) Every() time.Duration { return durationOr(x.GetInterval(), 30*time.Second) }

// Subscribes reports whether the mode is a gNMI subscription.
func (x *TargetSync) Subscribes() bool {
	return x.GetMode() != "" && !strings.EqualFold(x.GetMode(), "get")
}

func durationOr(text string, otherwise time.Duration) time.Duration {
	if d, err := time.ParseDuration(text); err == nil {
		return d
	}
	return otherwise
}

var (
	fingerprintForm = regexp.MustCompile(`^(SHA256:[A-Za-z0-9+/]{43})?$`)
	hostPortForm    = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*\]):[0-9]{1,5}$`)
)

func (vs *violations) durationFrom(path, text string, least time.Duration) {
	if d, err := time.ParseDuration(text); text != "" && (err != nil || d < least || d > 24*time.Hour) {
		vs.add(path, "%.100q is not a duration from %s to 24h, such as 30s", text, least)
	}
}

func (vs *violations) fingerprint(path, text string) {
	if !fingerprintForm.MatchString(text) {
		vs.add(path, "must be SHA256: and 43 characters of base64, as the Target's status shows it")
	}
}

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// Check refuses settings that the protocol does not have, and contradicting ones.
func (x *TargetSpec) Check() []Violation {
	var vs violations
	_, port, _ := net.SplitHostPort(x.HostPort())
	if n, err := strconv.ParseUint(port, 10, 16); x.GetAddress() != "" && (err != nil || n == 0 || !hostPortForm.MatchString(x.HostPort())) {
		vs.add("address", "must be a host, or a host and port such as leaf-1.example.com:57400")
	}
	vs.objectName("credentials", x.GetCredentials())
	vs.objectName("schema", x.GetSchema())
	if x.ConfirmWithin() != 0 {
		vs.durationFrom("confirmTimeout", x.GetConfirmTimeout(), time.Second)
	}
	vs.durationFrom("sync.interval", x.GetSync().GetInterval(), 100*time.Millisecond)
	if len(x.GetSync().GetPaths()) > 0 && !x.GetSync().Subscribes() {
		vs.add("sync.paths", "is for subscriptions; the mode get reads the whole configuration")
	}
	tls, ssh := x.GetTls(), x.GetSsh()
	vs.fingerprint("tls.fingerprint", tls.GetFingerprint())
	vs.fingerprint("ssh.fingerprint", ssh.GetFingerprint())
	if countTrue(tls.GetFingerprint() != "", tls.GetCa() != "", tls.GetSkipVerify(), tls.GetPlaintext()) > 1 {
		vs.add("tls", "may have only one of fingerprint, ca, skipVerify and plaintext")
	}
	if tls.GetCa() != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(tls.GetCa())) {
		vs.add("tls.ca", "holds no certificate in PEM")
	}
	if ssh.GetFingerprint() != "" && ssh.GetSkipVerify() {
		vs.add("ssh", "may have only one of fingerprint and skipVerify")
	}
	switch netconf := x.GetProtocol() == "netconf"; {
	case netconf && (tls != nil || x.GetEncoding() != "" || x.GetSync().Subscribes()):
		vs.add("protocol", "netconf has no tls, no encoding and no sync mode but get; its host key goes under ssh")
	case netconf && x.GetCredentials() == "":
		vs.add("credentials", "is required: a Secret with username, and password or ssh-privatekey")
	case !netconf && ssh != nil:
		vs.add("ssh", "is for netconf; a gNMI device's certificate goes under tls")
	}
	return vs
}

// Check wants exactly one source.
func (x *SchemaSpec) Check() []Violation {
	var vs violations
	if countTrue(len(x.GetRepositories()) > 0, x.GetPushed() != "", x.GetFromTarget() != "") != 1 {
		vs.add("repositories", "give exactly one of repositories, fromTarget and pushed, which `keelson schema push` sets")
	}
	vs.objectName("fromTarget", x.GetFromTarget())
	return vs
}

// Check keeps the service away from its own files, and credentials out of the spec.
func (x *SchemaRepository) Check() []Violation {
	var vs violations
	if u, err := url.Parse(x.GetRepoUrl()); err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || u.User != nil || u.RawQuery != "" {
		vs.add("repoURL", "must be an https or http URL without credentials or a query; for a local folder use `keelson schema push`")
	}
	vs.objectName("credentials", x.GetCredentials())
	for i, pattern := range x.GetSchema().GetExcludes() {
		if _, err := regexp.Compile(pattern); err != nil {
			vs.add("schema.excludes."+strconv.Itoa(i), "%.300s", err.Error())
		}
	}
	return vs
}
