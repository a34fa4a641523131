# Built from the Dockerfile, with its tag. Required.
image: ""
imagePullSecrets: []
replicas: 2

# The text of a MirrorMaker 2 file, of Connect JSON or of a Strimzi resource: --set-file config=mm2.properties
config: ""
# In place of config: a Secret that holds that text under the key "config".
configSecret: ""

# Secrets and ConfigMaps that the file refers to. Each is mounted at /etc/kferry/secrets/NAME.
secrets: []
configMaps: []
env: []
envFrom: []
# For a cloud login by workload identity.
serviceAccountName: ""
extraArgs: []

cpu: 250m
memory:
  # How many partitions one worker may have to copy: all of them, if it is to stand in for the others.
  partitions: 2000
  # The file's kferry.memory.bytes. The chart finds it in config by itself, but cannot look into configSecret.
  budgetBytes: 67108864

# The dashboard, the API and the metrics ask for this login. The password is made at the first install.
login:
  username: kferry
  # In its place: a Secret with the keys "username", "password", and "users" as 'htpasswd -B' writes it.
  existingSecret: ""

# For the Prometheus operator. "auto" makes them where the cluster has its resource types.
monitoring:
  enabled: auto
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
