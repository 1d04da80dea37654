# The request is below the range, and the limit above it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 2
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {cpu: 10m}, limits: {memory: 2Gi}}
