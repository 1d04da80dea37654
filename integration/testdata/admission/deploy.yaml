# The quota has room for three pods with their proxies, and one without.
apiVersion: apps/v1
kind: Deployment
metadata: {name: scaled, namespace: meshed}
spec:
  replicas: 4
  selector: {matchLabels: {app: scaled}}
  template:
    metadata: {labels: {app: scaled}}
    spec:
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: opted-out, namespace: meshed}
spec:
  replicas: 1
  selector: {matchLabels: {app: opted-out}}
  template:
    metadata: {labels: {app: opted-out, mesh: disabled}}
    spec:
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
---
# It has no sibling, and gets the init container that its neighbour has.
apiVersion: apps/v1
kind: Deployment
metadata: {name: newcomer, namespace: meshed-baseline}
spec:
  replicas: 1
  selector: {matchLabels: {app: newcomer}}
  template:
    metadata: {labels: {app: newcomer}}
    spec:
      containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: careless, namespace: restricted}
spec:
  replicas: 1
  selector: {matchLabels: {app: careless}}
  template:
    metadata: {labels: {app: careless}}
    spec:
      containers: [{name: app, image: "app:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: careful, namespace: restricted}
spec:
  replicas: 1
  selector: {matchLabels: {app: careful}}
  template:
    metadata: {labels: {app: careful}}
    spec:
      containers: [{name: app, image: "app:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-account, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: no-account}}
  template:
    metadata: {labels: {app: no-account}}
    spec:
      containers: [{name: app, image: "app:1"}]
      serviceAccountName: absent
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
      containers: [{name: app, image: "app:2"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: counted}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}}}]
