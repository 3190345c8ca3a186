# A DNS name that points at the healthy ingress nodes themselves.
apiVersion: keelson.dev/v1alpha1
kind: NodeDNSRecordSet
metadata:
  name: nodes
spec:
  match:
    nodeLabel: role=ingress
  dnsRecordSet:
    provider: builtin
    zone: example.com
    recordName: nodes
    ttl: 30
