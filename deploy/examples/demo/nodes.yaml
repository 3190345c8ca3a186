# Without Kubernetes, nodes are applied like anything else. With it, the bridge publishes them.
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
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels: {role: ingress, topology.kubernetes.io/region: nyc3}
spec:
  providerID: digitalocean://102
status:
  addresses:
    - {type: ExternalIP, address: 198.51.100.2}
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  labels: {role: ingress, topology.kubernetes.io/region: nyc3}
spec:
  providerID: digitalocean://103
status:
  addresses:
    - {type: ExternalIP, address: 198.51.100.3}
  conditions:
    - {type: Ready, status: "True"}
