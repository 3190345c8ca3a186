version: v2
modules:
  - path: proto
  # `make generate` copies protovalidate's definitions here from their Go module.
  - path: bin/protovalidate
lint:
  use: [STANDARD]
  ignore: [bin/protovalidate]
