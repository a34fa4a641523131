{{- $name := include "kferry.name" . }}
{{- if eq (empty .Values.config) (empty .Values.configSecret) }}
{{- fail "give one of config and configSecret, as in --set-file config=mm2.properties" }}
{{- end }}
{{- with .Values.config }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-config
  labels: {{- include "kferry.labels" $ | nindent 4 }}
data:
  config: {{ b64enc . }}
{{- end }}
{{- if not .Values.login.existingSecret }}
{{- $password := lookup "v1" "Secret" .Release.Namespace (include "kferry.loginSecret" .) | dig "data" "password" "" | b64dec | default (randAlphaNum 24) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kferry.loginSecret" . }}
  labels: {{- include "kferry.labels" . | nindent 4 }}
data:
  username: {{ b64enc .Values.login.username }}
  password: {{ b64enc $password }}
  users: {{ htpasswd .Values.login.username $password | b64enc }}
{{- end }}
