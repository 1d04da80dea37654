# No such class exists.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 2
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      priorityClassName: urgent
      containers:
        - name: app
          image: example.com/app:1
