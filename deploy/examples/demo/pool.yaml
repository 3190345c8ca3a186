# Two floating addresses on healthy ingress nodes, and a DNS name that points at them.
apiVersion: keelson.dev/v1alpha1
kind: FloatingIPPool
metadata:
  name: ingress
spec:
  provider: digitalocean
  region: nyc3
  desiredIPs: 2
  match:
    nodeLabel: role=ingress
  dnsRecordSet:
    provider: builtin
    zone: example.com
    recordName: ingress
