package main

import (
	"keelson.dev/keelson/tools/bench/ipambench"
	"keelson.dev/keelson/tools/bench/netconfigbench"
	"keelson.dev/keelson/tools/bench/recommenderbench"
	"keelson.dev/keelson/tools/bench/replicabench"
	"keelson.dev/keelson/tools/bench/yangbench"
)

var suites = []suite{
	{"failover", ipambench.Failover},
	{"pools", ipambench.Pools},
	{"takeover", replicabench.Takeover},
	{"scaleout", replicabench.ScaleOut},
	{"yang", yangbench.Run},
	{"netconfig", netconfigbench.Run},
	{"recommender", recommenderbench.Run},
	{"containers", recommenderbench.Service},
	{"ratelimit", ipambench.RateLimit},
}
