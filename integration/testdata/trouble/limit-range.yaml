apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
    - type: Container
      min: {cpu: 50m}
      max: {memory: 1Gi}
