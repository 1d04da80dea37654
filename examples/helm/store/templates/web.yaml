apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}-web
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-web
      annotations:
        checksum/session-key: {{ include (print .Template.BasePath "/session-key.yaml") . | sha256sum }}
    spec:
      containers:
        - name: web
          image: registry.example.com/store:{{ .Chart.AppVersion }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}-session
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
