apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "kferry.name" . }}
  labels: {{- include "kferry.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kferry.labels" . | nindent 6 }}
