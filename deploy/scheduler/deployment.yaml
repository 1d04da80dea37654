apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: kube-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
    spec:
      serviceAccountName: berth
      priorityClassName: system-cluster-critical
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: berth}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: berth
          image: berth:local # build deploy/Dockerfile, push it, and name it here
          args: [schedule, --leader-elect, "--listen=0.0.0.0:8470"]
          ports: [{name: http, containerPort: 8470}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# The report names every pod and asks for no login. Probes and kubectl port-forward still reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: berth, namespace: kube-system}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: berth}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring} # where Prometheus runs
      ports: [{port: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth, namespace: kube-system}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
