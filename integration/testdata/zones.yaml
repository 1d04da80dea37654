# A dead zone still counts for its spread, so its replacements wait.
apiVersion: apps/v1
kind: Deployment
metadata: {name: strict}
spec:
  replicas: 6
  selector: {matchLabels: {app: strict}}
  template:
    metadata: {labels: {app: strict}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: strict}}
      containers: [{name: app, image: example.com/app:1}]
---
# Its spread leaves out tainted nodes, so its replacements run.
apiVersion: apps/v1
kind: Deployment
metadata: {name: lenient}
spec:
  replicas: 6
  selector: {matchLabels: {app: lenient}}
  template:
    metadata: {labels: {app: lenient}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: lenient}}
          nodeTaintsPolicy: Honor
      containers: [{name: app, image: example.com/app:1}]
---
# It could run elsewhere, but its pod never finishes terminating.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: db}}
          nodeTaintsPolicy: Honor
      containers: [{name: app, image: example.com/app:1}]
---
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  nodeName: c1
  tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
  containers: [{name: app, image: example.com/app:1}]
