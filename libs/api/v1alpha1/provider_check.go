package v1alpha1

import (
	"net/url"
	"strings"
)

// Check keeps credentials out of the spec, and the operator's away from a foreign endpoint.
func (x *ProviderSpec) Check() []Violation {
	var vs violations
	endpoint, dns := x.GetEndpoint(), x.GetType() == "rfc2136"
	switch {
	case dns && endpoint == "":
		vs.add("endpoint", "is required: the DNS server's host and port, such as ns1.example.com:53")
	case dns && strings.ContainsAny(endpoint, "/@ "):
		vs.add("endpoint", "must be a host and port, such as ns1.example.com:53")
	case !dns && endpoint != "":
		u, err := url.Parse(endpoint)
		if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || u.User != nil || u.RawQuery != "" {
			vs.add("endpoint", "must be an http or https URL without credentials or a query")
		}
	}
	if endpoint != "" && x.GetSecretRef() == nil {
		vs.add("secretRef", "is required with an endpoint, because the operator's credentials are never sent to one that an object names")
	}
	if x.GetRole() != "" && x.GetType() != "aws" {
		vs.add("role", "only the type aws has roles")
	}
	return vs
}

// Check tests the name.
func (x *SecretReference) Check() []Violation {
	var vs violations
	vs.objectName("name", x.GetName())
	return vs
}
