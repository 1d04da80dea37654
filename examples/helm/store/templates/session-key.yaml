{{- $name := printf "%s-session" .Release.Name }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace $name }}
{{- /* The key is made at the first install, and then kept. This file is also rendered for a checksum, which must see the same key. */}}
{{- $_ := set .Values "sessionKey" (.Values.sessionKey | default (dig "data" "SESSION_KEY" (randAlphaNum 32 | b64enc) $existing)) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  SESSION_KEY: {{ .Values.sessionKey }}
