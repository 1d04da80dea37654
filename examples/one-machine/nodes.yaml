# Each node becomes a cgroup of this size. Without this file, the machine is the only node.
apiVersion: berth/v1
kind: NodePool
metadata: {name: small}
spec:
  count: 2
  zones: [a, b]
  allocatable: {cpu: 500m, memory: 256Mi}
