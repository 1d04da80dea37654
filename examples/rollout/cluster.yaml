# What runs now, cut down from the output of kubectl get: three nodes, and one web pod on each.
apiVersion: berth/v1
kind: NodePool
metadata:
  name: node
spec:
  count: 3
  allocatable: {cpu: 4, memory: 16Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: web}
      containers:
        - name: web
          image: example.com/web:1.0
          resources:
            requests: {cpu: 500m, memory: 512Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7c5f9d6b48-4xq7d
  namespace: shop
  labels: {app: web, pod-template-hash: 7c5f9d6b48}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7c5f9d6b48, uid: "1", controller: true}]
spec:
  nodeName: node-1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: web}
  containers:
    - name: web
      image: example.com/web:1.0
      resources:
        requests: {cpu: 500m, memory: 512Mi}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7c5f9d6b48-b9k2m
  namespace: shop
  labels: {app: web, pod-template-hash: 7c5f9d6b48}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7c5f9d6b48, uid: "1", controller: true}]
spec:
  nodeName: node-2
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: web}
  containers:
    - name: web
      image: example.com/web:1.0
      resources:
        requests: {cpu: 500m, memory: 512Mi}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7c5f9d6b48-t6w8z
  namespace: shop
  labels: {app: web, pod-template-hash: 7c5f9d6b48}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7c5f9d6b48, uid: "1", controller: true}]
spec:
  nodeName: node-3
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: web}
  containers:
    - name: web
      image: example.com/web:1.0
      resources:
        requests: {cpu: 500m, memory: 512Mi}
status: {phase: Running}
