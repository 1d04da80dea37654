apiVersion: v1
kind: Namespace
metadata: {name: acme}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: acme}
spec:
  replicas: 4
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
      annotations:
        berth/placement: |
          residency: {countries: [FR]}
          prefer: {disk: ssd}
          spread: [zone]
    spec:
      containers:
        - name: ledger
          image: ledger:2.1
          resources:
            requests: {cpu: 500m, memory: 1Gi}   # measured at month end
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: website, namespace: default}
spec:
  replicas: 2
  selector:
    matchLabels: {app: website}
  template:
    metadata:
      labels: {app: website}
    spec:
      containers:
        - name: website
          image: website:1.4
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 256Mi}
