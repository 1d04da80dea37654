apiVersion: apps/v1
kind: Deployment
metadata: {name: scaled, namespace: meshed}
spec:
  replicas: 1
  selector: {matchLabels: {app: scaled}}
  template:
    metadata: {labels: {app: scaled}}
    spec:
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tightened, namespace: meshed-baseline}
spec:
  replicas: 1
  selector: {matchLabels: {app: tightened}}
  template:
    metadata: {labels: {app: tightened}}
    spec:
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rolled, namespace: counted}
spec:
  replicas: 1
  selector: {matchLabels: {app: rolled}}
  template:
    metadata: {labels: {app: rolled}}
    spec:
      containers: [{name: app, image: "app:1"}]
