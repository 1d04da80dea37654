apiVersion: berth/v1
kind: NodePool
metadata: {name: general}
spec:
  count: 3
  allocatable: {cpu: 2, memory: 4Gi}
