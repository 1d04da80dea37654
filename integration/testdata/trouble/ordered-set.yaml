# The second pod has nowhere to go, so the last two are never created.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app}
spec:
  replicas: 4
  serviceName: app
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {cpu: 3}}
