apiVersion: v1
kind: Namespace
metadata:
  name: keelson-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keelson-bridge
  namespace: keelson-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-bridge
rules:
  # patch is for the finalizer.
  - apiGroups: [keelson.dev]
    resources: [configs, configsets, dnsrecords, floatingippools, nodednsrecordsets, providers, resourcerecommends, schemas, targets]
    verbs: [list, watch, patch]
  - apiGroups: [keelson.dev]
    resources: [configs/status, configsets/status, dnsrecords/status, floatingippools/status, nodednsrecordsets/status,
      providers/status, resourcerecommends/status, schemas/status, targets/status]
    verbs: [patch]
  # Copies of what network devices hold.
  - apiGroups: [keelson.dev]
    resources: [runningconfigs, unmanagedconfigs]
    verbs: [list, watch, create, update, delete]
  # patch is for the floating IP annotations.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  # The bridge asks only for Secrets labelled keelson.dev/share=true. RBAC cannot limit by label.
  - apiGroups: [""]
    resources: [pods, secrets]
    verbs: [list, watch]
  # For the recommender: workloads' templates and owners, and what their pods use.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  # Its UID tells this cluster from any other.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson-bridge
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson-bridge
subjects:
  - kind: ServiceAccount
    name: keelson-bridge
    namespace: keelson-system
