apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "kferry.name" . }}
  labels: {{- include "kferry.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "kferry.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kferry.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "kferry.labels" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: kferry
          image: {{ required "set image to the one that you have built from the Dockerfile" .Values.image | quote }}
          args:
            - run
            - /etc/kferry/config/config
            - --watch-config
            - --listen=:6670
            - --http-users=/etc/kferry/login/users
            - --log-format=json
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.env }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - {name: http, containerPort: 6670}
          # A cluster that is down fails neither probe. A new pod that cannot log in stays unready,
          # which stops a rollout while the old pods go on copying.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: {{ quote .Values.cpu }}, memory: {{ include "kferry.memory" . }}}
            limits: {memory: {{ include "kferry.memory" . }}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Whole volumes, since a file that is mounted by subPath never changes.
          volumeMounts:
            - {name: config, mountPath: /etc/kferry/config, readOnly: true}
            - {name: login, mountPath: /etc/kferry/login, readOnly: true}
            {{- range $i, $name := concat .Values.secrets .Values.configMaps }}
            - {name: mounted-{{ $i }}, mountPath: {{ printf "/etc/kferry/secrets/%s" $name | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          secret: {secretName: {{ .Values.configSecret | default (printf "%s-config" (include "kferry.name" .)) | quote }}}
        - name: login
          secret:
            secretName: {{ include "kferry.loginSecret" . | quote }}
            items: [{key: users, path: users}]
        {{- range $i, $name := .Values.secrets }}
        - name: mounted-{{ $i }}
          secret: {secretName: {{ quote $name }}}
        {{- end }}
        {{- range $i, $name := .Values.configMaps }}
        - name: mounted-{{ add $i (len $.Values.secrets) }}
          configMap: {name: {{ quote $name }}}
        {{- end }}
