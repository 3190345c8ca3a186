package main

import "keelson.dev/keelson/tools/bench/yangbench"

var suites = []suite{
	{"yang", yangbench.Run},
}
