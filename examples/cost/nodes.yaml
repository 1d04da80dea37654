# Today's nodes, and two other sizes that could be bought. The prices are made up.
apiVersion: berth/v1
kind: NodePool
metadata: {name: large}
spec:
  count: 6
  zones: [a, b, c]
  price: 0.42
  allocatable: {cpu: 7900m, memory: 30Gi}
---
apiVersion: berth/v1
kind: NodePool
metadata: {name: small}
spec:
  count: 0
  maxCount: 12
  zones: [a, b, c]
  price: 0.11
  allocatable: {cpu: 1900m, memory: 7Gi}
---
apiVersion: berth/v1
kind: NodePool
metadata: {name: compute}
spec:
  count: 0
  maxCount: 12
  zones: [a, b, c]
  price: 0.32
  allocatable: {cpu: 7900m, memory: 14Gi}
