// Package kube holds the end-to-end tests of the bridge: a real API server, three NATS servers, BIND,
// a simulated DigitalOcean, and the bridge, ipam and dns as processes of their own. `make e2e` runs them.
package kube
