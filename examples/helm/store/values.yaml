replicas: 3
resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 256Mi}
migrate:
  resources:
    requests: {cpu: 1500m, memory: 1Gi}
    limits: {memory: 1Gi}
warmCache:
  resources:
    requests: {cpu: 500m, memory: 128Mi}
    limits: {memory: 128Mi}
