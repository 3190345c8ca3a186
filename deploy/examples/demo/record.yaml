apiVersion: keelson.dev/v1alpha1
kind: DNSRecord
metadata:
  name: www
spec:
  provider: builtin
  zone: example.com
  recordName: www
  addresses: [192.0.2.10, "2001:db8::10"]
