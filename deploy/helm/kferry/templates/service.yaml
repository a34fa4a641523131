apiVersion: v1
kind: Service
metadata:
  name: {{ include "kferry.name" . }}
  labels: {{- include "kferry.labels" . | nindent 4 }}
spec:
  selector: {{- include "kferry.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 6670, targetPort: http}
