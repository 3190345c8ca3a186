apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {role: ingress, topology.kubernetes.io/region: nyc3}
spec:
  providerID: digitalocean://101
status:
  addresses:
    - {type: ExternalIP, address: 198.51.100.1}
  conditions:
    - {type: Ready, status: "True"}
