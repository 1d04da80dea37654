# A cluster as kubectl get would save it, cut short. Zone c was down when these pods started, and is back.
apiVersion: v1
kind: Node
metadata: {name: node-a1, labels: {kubernetes.io/hostname: node-a1, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: node-a2, labels: {kubernetes.io/hostname: node-a2, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: node-b1, labels: {kubernetes.io/hostname: node-b1, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: node-c1, labels: {kubernetes.io/hostname: node-c1, topology.kubernetes.io/zone: c}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: example.com/web, resources: {requests: {cpu: 500m}}}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d8f7-aaa
  namespace: shop
  labels: {app: web, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, controller: true}]
spec:
  nodeName: node-a1
  containers: [{name: app, image: example.com/web, resources: {requests: {cpu: 500m}}}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d8f7-bbb
  namespace: shop
  labels: {app: web, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, controller: true}]
spec:
  nodeName: node-a2
  containers: [{name: app, image: example.com/web, resources: {requests: {cpu: 500m}}}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d8f7-ccc
  namespace: shop
  labels: {app: web, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, controller: true}]
spec:
  nodeName: node-b1
  containers: [{name: app, image: example.com/web, resources: {requests: {cpu: 500m}}}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d8f7-ddd
  namespace: shop
  labels: {app: web, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, controller: true}]
spec:
  nodeName: node-b1
  containers: [{name: app, image: example.com/web, resources: {requests: {cpu: 500m}}}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: app, image: example.com/api, resources: {requests: {cpu: 250m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-5d8f7-aaa
  namespace: shop
  labels: {app: api, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f7, controller: true}]
spec:
  nodeName: node-a1
  containers: [{name: app, image: example.com/api, resources: {requests: {cpu: 250m}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-5d8f7-bbb
  namespace: shop
  labels: {app: api, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d8f7, controller: true}]
spec:
  nodeName: node-a1
  containers: [{name: app, image: example.com/api, resources: {requests: {cpu: 250m}}}]
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers: [{name: app, image: example.com/cache, resources: {requests: {cpu: 250m}}}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-5d8f7-aaa
  namespace: shop
  labels: {app: cache, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache-5d8f7, controller: true}]
spec:
  nodeName: node-b1
  containers: [{name: app, image: example.com/cache, resources: {requests: {cpu: 250m}}}]
  volumes: [{name: data, emptyDir: {}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-5d8f7-bbb
  namespace: shop
  labels: {app: cache, pod-template-hash: 5d8f7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache-5d8f7, controller: true}]
spec:
  nodeName: node-b1
  containers: [{name: app, image: example.com/cache, resources: {requests: {cpu: 250m}}}]
  volumes: [{name: data, emptyDir: {}}]
status: {phase: Running}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
