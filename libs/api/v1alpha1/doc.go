// Package v1alpha1 holds the Go types of Keelson's kinds, generated from proto/, and the checks on
// them that a schema cannot express.
package v1alpha1
