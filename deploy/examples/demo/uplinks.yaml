apiVersion: keelson.dev/v1alpha1
kind: Config
metadata:
  name: uplinks
  labels: {keelson.dev/target: switch-1}
spec:
  priority: 100
  config:
    - path: /interfaces
      value:
        interface:
          - {name: ethernet-1, enabled: true, mtu: 9000}
          - {name: ethernet-2, enabled: true, mtu: 9000}
