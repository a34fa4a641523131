{{- $enabled := toString .Values.monitoring.enabled }}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1")) }}
{{- $labels := merge (include "kferry.labels" . | fromYaml) .Values.monitoring.labels | toJson }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "kferry.name" . }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{- include "kferry.labels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      basicAuth:
        username: {name: {{ include "kferry.loginSecret" . | quote }}, key: username}
        password: {name: {{ include "kferry.loginSecret" . | quote }}, key: password}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "kferry.name" . }}
  labels: {{ $labels }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
