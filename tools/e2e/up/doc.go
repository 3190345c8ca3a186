// Package up holds the end-to-end tests of `keelson up` and `make run`, with natscli and dig.
package up
