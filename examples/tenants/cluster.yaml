# Shared nodes, and a tenant's nodes in two countries.
apiVersion: berth/v1
kind: NodePool
metadata: {name: shared}
spec:
  count: 2
  zones: [par-1, par-2]
  allocatable: {cpu: 4, memory: 16Gi}
---
apiVersion: berth/v1
kind: NodePool
metadata: {name: acme-fr}
spec:
  count: 2
  zones: [par-1, par-2]
  allocatable: {cpu: 4, memory: 16Gi}
  labels:
    node-restriction.kubernetes.io/tenant: acme
    node-restriction.kubernetes.io/country: FR
    disk: ssd
---
apiVersion: berth/v1
kind: NodePool
metadata: {name: acme-de}
spec:
  count: 1
  zones: [fra-1]
  allocatable: {cpu: 4, memory: 16Gi}
  labels:
    node-restriction.kubernetes.io/tenant: acme
    node-restriction.kubernetes.io/country: DE
