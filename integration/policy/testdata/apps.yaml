apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: acme}
spec:
  replicas: 4
  selector: {matchLabels: {app: ledger}}
  template:
    metadata:
      labels: {app: ledger}
      annotations:
        berth/placement: "{residency: {countries: [FR]}, spread: [zone]}"
    spec:
      containers: [{name: c, image: i}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: acme}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations:
        berth/placement: "node: acme-de-1"
    spec:
      containers: [{name: c, image: i}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: batch, namespace: acme}
spec:
  parallelism: 3
  template:
    metadata:
      annotations:
        berth/placement: "spread: [zone]"
    spec:
      restartPolicy: Never
      containers: [{name: c, image: i}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: acme-agent, namespace: acme}
spec:
  selector: {matchLabels: {app: acme-agent}}
  template:
    metadata:
      labels: {app: acme-agent}
    spec:
      containers: [{name: c, image: i}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: website, namespace: default}
spec:
  selector: {matchLabels: {app: website}}
  template:
    metadata:
      labels: {app: website}
      annotations:
        berth/placement: "{zone: b, avoid: {spot: true}}"
    spec:
      containers: [{name: c, image: i}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: intruder, namespace: default}
spec:
  selector: {matchLabels: {app: intruder}}
  template:
    metadata:
      labels: {app: intruder}
      annotations:
        berth/placement: "node: acme-fr-1"
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: c, image: i}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers: [{name: c, image: i}]
