apiVersion: berth/v1
kind: NodePool
metadata: {name: node}
spec: {count: 1, allocatable: {cpu: 1, memory: 256Mi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {pods: 10}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      initContainers: [{name: setup, image: busybox, command: ["true"]}]
      containers:
        - name: db
          image: busybox
          command: [sleep, "1000"]
          env: [{name: MODE, value: fast}]
          ports: [{containerPort: 5432, hostPort: 5432}]
          resources: {requests: {cpu: 100m}, limits: {memory: 32Mi, ephemeral-storage: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: hog}
spec:
  containers: [{name: hog, image: busybox, command: [dd, if=/dev/zero, of=/dev/null, bs=32M], resources: {requests: {cpu: 500m}, limits: {memory: 16Mi}}}]
