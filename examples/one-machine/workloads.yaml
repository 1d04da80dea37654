# Stays within its requests.
apiVersion: apps/v1
kind: Deployment
metadata: {name: clock}
spec:
  replicas: 2
  selector: {matchLabels: {app: clock}}
  template:
    metadata: {labels: {app: clock}}
    spec:
      containers:
        - name: clock
          image: busybox:1.37
          command: [sh, -c, 'trap exit TERM; while :; do date; sleep 30 & wait; done']
          resources:
            requests: {cpu: 50m, memory: 16Mi}
            limits: {memory: 32Mi}
---
# Wants a whole core, and is throttled to a tenth of one however idle the machine is.
apiVersion: apps/v1
kind: Deployment
metadata: {name: busy}
spec:
  selector: {matchLabels: {app: busy}}
  template:
    metadata: {labels: {app: busy}}
    spec:
      containers:
        - name: busy
          image: busybox:1.37
          command: [sh, -c, 'trap exit TERM; while :; do :; done']
          resources:
            requests: {cpu: 50m, memory: 16Mi}
            limits: {cpu: 100m, memory: 16Mi}
---
# Needs 48Mi, so it is OOM-killed and backs off. Raise its limit to 64Mi while berth runs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: hungry}
spec:
  selector: {matchLabels: {app: hungry}}
  template:
    metadata: {labels: {app: hungry}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: hungry
          image: busybox:1.37
          command: [dd, if=/dev/zero, of=/dev/null, bs=48M]
          resources:
            limits: {cpu: 100m, memory: 32Mi}
