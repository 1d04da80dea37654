apiVersion: berth/v1
kind: NodePool
metadata: {name: gpu}
spec:
  count: 2
  version: "1.37"
  allocatable: {cpu: 16, memory: 64Gi}
  devices:
    - driver: gpu.example.com
      count: 2
      attributes: {model: {string: a100}}
      capacity: {memory: 80Gi}
