# There is room, but the scheduler may not look.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 2
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      schedulingGates: [{name: example.com/approval}]
      containers:
        - name: app
          image: example.com/app:1
