# The cluster. To plan against your own instead, leave this file out and add -c with a dump.
apiVersion: berth/v1
kind: NodePool
metadata:
  name: general
spec:
  count: 6
  zones: [eu-1a, eu-1b, eu-1c]
  allocatable: {cpu: 3920m, memory: 14Gi}
---
apiVersion: berth/v1
kind: NodePool
metadata:
  name: data
spec:
  count: 3
  zones: [eu-1a, eu-1b, eu-1c]
  allocatable: {cpu: 3920m, memory: 30Gi}
  labels: {disk: ssd}
  taints:
    - {key: dedicated, value: data, effect: NoSchedule}
