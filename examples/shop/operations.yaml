apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: shop
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations:
        - {key: dedicated, value: data, effect: NoSchedule}
      containers:
        - name: agent
          image: example.com/shop/log-agent:3.1.0
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 192Mi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sales-report
  namespace: shop
spec:
  schedule: "30 2 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: report
              image: example.com/shop/report:1.0.4
              resources:
                requests: {cpu: 500m, memory: 2Gi}
                limits: {memory: 2Gi}
