package main

import "keelson.dev/keelson/tools/bench/recommenderbench"

func init() {
	suites = append(suites, suite{"recommender", recommenderbench.Run}, suite{"containers", recommenderbench.Service})
}
