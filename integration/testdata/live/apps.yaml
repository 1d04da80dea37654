apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kubernetes.io/change-cause: CANARY-cause, example.com/token: CANARY-annotation}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {example.com/token: CANARY-template}}
    spec:
      priorityClassName: urgent
      runtimeClassName: sandbox
      # No node is spare, so a rollout gets stuck and cannot pass for no change.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, namespaceSelector: {}}
      containers:
        - name: app
          image: example.com/web:1
          command: [CANARY-command]
          args: [CANARY-argument]
          env:
            - {name: PASSWORD, value: CANARY-environment}
            - {name: MODE, value: CANARY-setting}
            - {name: CPUS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
          securityContext: {runAsUser: 0}
          readinessProbe: {periodSeconds: 7, httpGet: {port: 80, httpHeaders: [{name: Authorization, value: CANARY-header}]}}
          livenessProbe: {exec: {command: [CANARY-probe]}}
          lifecycle: {preStop: {exec: {command: [CANARY-hook]}}}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: vault, csi: {driver: vault.example.com, volumeAttributes: {token: CANARY-attribute}}}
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
      containers: [{name: db, image: example.com/db:1, env: [{name: PASSWORD, value: CANARY-environment}, {name: MODE, value: CANARY-setting}]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: agent, image: example.com/agent:1, args: [--token, CANARY-argument, CANARY-setting]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: huge}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: job, image: example.com/job:1, args: [CANARY-argument], resources: {requests: {cpu: 64}}}]
