# Only four are needed, though six may run at once, and two fit.
apiVersion: batch/v1
kind: Job
metadata: {name: app}
spec:
  parallelism: 6
  completions: 4
  template:
    metadata: {labels: {app: app}}
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {cpu: 2, memory: 3Gi}}
