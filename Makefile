SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

TOOLS := bin/tools
export KEELSON_PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/keelson/peers
export AWS_EC2_METADATA_DISABLED := true
# Property tests draw the same cases every time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
WITH_PEERS := PATH="$(CURDIR)/$(TOOLS):$(KEELSON_PEERS)/bin:$$PATH" KEELSON_BIN="$(CURDIR)/bin"
GENERATED := libs/api/v1alpha1/*.pb.go deploy/crds

.PHONY: build run test e2e conformance bench lint generate peers

build:
	go build -o bin/ ./tools/keelson ./tools/lab/cmd/... ./services/*/cmd/*

run:
	go build -o bin/ ./tools/keelson ./tools/lab/cmd/...
	@exec bin/keelson-lab demo

test:
	go test -p 2 -parallel 8 ./...

e2e: build peers
	$(WITH_PEERS) go test -tags e2e -count 1 -p 1 -timeout $(or $(TIMEOUT),15m) -run '^TestE2E$(ONLY)' $(FLAGS) \
		$$(grep -rl --include '*_test.go' '^func TestE2E' . | xargs -n 1 dirname | sort -u)

conformance: build peers
	@test -d "$${KEELSON_TESTDATA:-}" || { echo "set KEELSON_TESTDATA to the public test files; see docs/testing.md" >&2; exit 1; }
	$(WITH_PEERS) go test -tags conformance -count 1 -p 1 -run '^TestConformance' \
		$$(grep -rl --include '*_test.go' '^//go:build conformance' . | xargs -n 1 dirname | sort -u)

bench: build peers
	$(WITH_PEERS) go run ./tools/bench -only '$(ONLY)'

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf bin/protovalidate
	GOWORK=off go build ./...
	go vet -tags e2e,conformance ./... ./tools/bench/...
	$(TOOLS)/golangci-lint run --allow-parallel-runners ./... ./tools/bench/...
	$(TOOLS)/buf lint proto
	$(TOOLS)/buf format --diff --exit-code proto
	@before=$$(git hash-object $$(find $(GENERATED) -type f | sort)); $(MAKE) -s generate; \
		test "$$before" = "$$(git hash-object $$(find $(GENERATED) -type f | sort))" || \
		{ echo "generated files were out of date; commit what make generate wrote" >&2; exit 1; }

generate: $(TOOLS)/buf $(TOOLS)/protoc-gen-go bin/protovalidate
	$(TOOLS)/buf generate
	$(TOOLS)/buf build proto -o - | go run ./tools/crdgen deploy/crds

peers: $(TOOLS)/etcd $(TOOLS)/nats $(TOOLS)/nats-server
	tools/e2e/peers.sh "$(KEELSON_PEERS)"

package.buf := github.com/bufbuild/buf/cmd/buf
package.etcd := go.etcd.io/etcd/server/v3
package.golangci-lint := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
package.nats := github.com/nats-io/natscli/nats
package.nats-server := github.com/nats-io/nats-server/v2
package.protoc-gen-go := google.golang.org/protobuf/cmd/protoc-gen-go

$(TOOLS)/%: tools/pinned/go.mod
	@mkdir -p $(TOOLS)
	cp "$$(cd tools/pinned && GOWORK=off go tool -n $(package.$*))" $@

bin/protovalidate:
	mkdir -p $@/buf/validate
	install -m 644 "$$(cd tools/pinned && GOWORK=off go mod download -json github.com/bufbuild/protovalidate@v1.2.2 | \
		sed -n 's/.*"Dir": "\(.*\)",/\1/p')/proto/protovalidate/buf/validate/validate.proto" $@/buf/validate/
