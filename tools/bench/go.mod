module keelson.dev/keelson/tools/bench

go 1.26.0

require keelson.dev/keelson v0.0.0

replace keelson.dev/keelson => ../..
