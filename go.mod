module keelson.dev/keelson

go 1.26.0
