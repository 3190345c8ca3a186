// Package recommender tests the recommender end to end, with a real API server and a real Prometheus.
package recommender
