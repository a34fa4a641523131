{{- define "kferry.name" -}}
{{ contains "kferry" .Release.Name | ternary .Release.Name (printf "%s-kferry" .Release.Name) | trunc 56 | trimSuffix "-" }}
{{- end }}

{{- define "kferry.labels" -}}
app.kubernetes.io/name: kferry
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kferry.loginSecret" -}}
{{ .Values.login.existingSecret | default (printf "%s-login" (include "kferry.name" .)) }}
{{- end }}

{{/* Twice the budget, 64 MiB more, and 30 KiB for each partition. Of several lines that set the budget, the last wins. */}}
{{- define "kferry.memory" -}}
{{- $budget := .Values.memory.budgetBytes | int64 }}
{{- range regexFindAll `(?m)^[^#!\n]*kferry\.memory\.bytes["']?[ \t=:]+["']?\d+` .Values.config -1 }}
{{- $budget = regexFind `\d+$` . | atoi }}
{{- end -}}
{{ add 64 (div (add (mul 2 $budget) (mul 30720 (int64 .Values.memory.partitions)) 1048575) 1048576) }}Mi
{{- end }}
