apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-warm-cache
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: warm-cache
          image: registry.example.com/store:{{ .Chart.AppVersion }}
          args: [warm-cache]
          resources:
            {{- toYaml .Values.warmCache.resources | nindent 12 }}
