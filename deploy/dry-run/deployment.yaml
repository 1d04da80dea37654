apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-dry-run, namespace: kube-system}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth-dry-run}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-dry-run}
    spec:
      serviceAccountName: berth-dry-run
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: berth
          image: berth:local # build deploy/Dockerfile, push it, and name it here
          args: [schedule, --dry-run, "--listen=0.0.0.0:8470"]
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
metadata: {name: berth-dry-run, namespace: kube-system}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: berth-dry-run}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring} # where Prometheus runs
      ports: [{port: http}]
