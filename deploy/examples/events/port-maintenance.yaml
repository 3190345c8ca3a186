# The lower priority number wins. Deleting this Config brings the port up again.
apiVersion: keelson.dev/v1alpha1
kind: Config
metadata:
  name: port-maintenance
  labels: {keelson.dev/target: switch-1}
spec:
  priority: 10
  config:
    - path: /interfaces/interface[name=ethernet-2]
      value: {enabled: false}
