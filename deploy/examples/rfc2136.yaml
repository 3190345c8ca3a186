# A record on a DNS server of your own, such as BIND, written with a TSIG key.
apiVersion: v1
kind: Secret
metadata:
  name: tsig
  labels: {keelson.dev/share: "true"}
stringData:
  tsigKeyName: keelson
  tsigSecret: cmVwbGFjZS1tZQ==
---
apiVersion: keelson.dev/v1alpha1
kind: Provider
metadata:
  name: bind
spec:
  type: rfc2136
  endpoint: ns1.example.com:53
  secretRef: {name: tsig}
---
apiVersion: keelson.dev/v1alpha1
kind: DNSRecord
metadata:
  name: api
spec:
  provider: bind
  zone: example.com
  recordName: api
  addresses: [192.0.2.20]
