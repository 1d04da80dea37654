# Three of the ten run at once, and two fit.
apiVersion: batch/v1
kind: Job
metadata: {name: app}
spec:
  parallelism: 3
  completions: 10
  template:
    metadata: {labels: {app: app}}
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {memory: 3Gi}}
