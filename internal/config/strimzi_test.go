package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/config"
)

const (
	resourceV1beta2 = `# a comment
apiVersion: v1
kind: ConfigMap
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker2
spec:
  connectCluster: west
  clusters:
  - alias: east
    bootstrapServers: e:9093
    tls:
      trustedCertificates:
      - {secretName: ca, pattern: "*.crt"}
    authentication:
      type: scram-sha-512
      username: mirror
      passwordSecret: {secretName: user, password: password}
  - alias: west
    bootstrapServers: w:9092
    config:
      config.storage.replication.factor: -1
      offset.storage.replication.factor: 5
      client.rack: ${secrets:kafka/user:rack}
      config.providers: secrets
      config.providers.secrets.class: io.strimzi.kafka.KubernetesSecretConfigProvider
  mirrors:
  - sourceCluster: east
    targetCluster: west
    sourceConnector:
      tasksMax: 4
      config: &common
        replication.factor: 3
        topics: overridden
    checkpointConnector:
      config:
        <<: *common
        sync.group.offsets.enabled: "true"
    heartbeatConnector: {state: stopped}
    topicsPattern: "orders|pay.*"
    topicsBlacklistPattern: payroll
    groupsPattern: app-.*
`
	resourceV1 = `apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
spec:
  target:
    alias: west
    bootstrapServers: w:9092
    groupId: mirrors
    offsetStorageTopic: positions
    tls: {}
    authentication:
      type: tls
      certificateAndKey: {secretName: user, certificate: user.crt, key: user.key}
  mirrors:
  - source: {alias: east, bootstrapServers: "e:9092"}
    sourceConnector: {}
  - source:
      alias: north
      bootstrapServers: n:9092
      authentication:
        type: oauth
        clientId: me
        tokenEndpointUri: https://login.invalid/token
        clientSecret: {secretName: user, key: password}
        tlsTrustedCertificates: [{secretName: ca, certificate: a.crt}, {secretName: ca, certificate: b.crt}]
    sourceConnector: {}
`
)

func mountedSecrets(t *testing.T) config.Options {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"ca/a.crt": "A", "ca/b.crt": "B", "ca/ca.p12": "C", "user/password": `p"a\s${x:y}` + "\n", "user/rack": "r1", "user/user.crt": "CERT", "user/user.key": "KEY",
	} {
		path := filepath.Join(dir, name)
		same(t, []error{os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)}, []error{nil, nil})
	}
	return config.Options{LookupEnv: func(name string) (string, bool) { return dir, name == "KFERRY_SECRETS_DIR" }}
}

func TestAResourceMeansWhatTheOperatorMakesOfIt(t *testing.T) {
	for _, text := range []string{resourceV1beta2, "\ufeff" + strings.ReplaceAll(resourceV1beta2, "\n", "\r\n"), strings.ReplaceAll(resourceV1beta2, " ", "\u00a0")} {
		file, err := config.Parse("f", []byte(text), mountedSecrets(t))
		same(t, err, nil)
		f := file.Flows[0]
		same(t, targets(f, config.Lists{}, "orders payments payroll overridden"), "east.orders east.payments - -")
		same(t, []any{f.MM2.Connector, f.MM2.Group, f.MM2.OffsetsTopic}, []any{"east->west.MirrorSourceConnector", "mirrormaker2-cluster", "mirrormaker2-cluster-offsets"})
		same(t, []any{f.ReplicationFactor.N, f.OffsetStorageFactor.N, f.Producer.Rack, f.Consumer.Rack}, []any{int16(3), int16(5), "r1", ""})
		same(t, []bool{f.SyncGroupOffsets.Enabled, f.Groups.Passes("other"), f.EmitHeartbeats.Enabled}, []bool{true, false, false})
		login := f.Consumer.Security
		same(t, []string{login.Protocol, login.SASL.Mechanism, login.User(), login.SASL.Login.Option("password"), login.TLS.Certificates},
			[]string{"SASL_SSL", "SCRAM-SHA-512", "mirror", `p"a\s${x:y}`, "A\nB"})
	}

	file, err := config.Parse("f", []byte(resourceV1), mountedSecrets(t))
	same(t, err, nil)
	same(t, file.Warnings, []config.Warning(nil))
	east, north := file.Flows[0], file.Flows[1]
	same(t, []string{east.Name(), north.Name(), north.MM2.Group, north.MM2.OffsetsTopic}, []string{"east->west", "north->west", "mirrors", "positions"})
	same(t, []string{east.Producer.Security.Protocol, east.Producer.Security.TLS.Chain, east.Producer.Security.TLS.Key.Reveal()}, []string{"SSL", "CERT", "KEY"})
	login := north.Consumer.Security.SASL
	same(t, []any{login.OAuth.FromStrimzi, login.Login.Option("oauth.client.secret"), login.Login.Option("oauth.ssl.truststore.certificates")}, []any{true, `p"a\s${x:y}`, "A\nB"})
}

func TestOnlyAnOfflineCheckCanDoWithoutTheSecrets(t *testing.T) {
	options := config.Options{LookupEnv: func(string) (string, bool) { return "/absent", true }}
	if _, err := config.Parse("f", []byte(resourceV1), options); err == nil || !strings.Contains(err.Error(), `user is not mounted at "/absent/user"`) {
		t.Errorf("got %v", err)
	}
	options.Offline = true
	file, err := config.Parse("f", []byte(resourceV1), options)
	same(t, err, nil)
	same(t, strings.Contains(file.Warnings[0].Message, "is not mounted"), true)
}

func TestAMisspeltFieldOfAMirrorIsAWarning(t *testing.T) {
	file, err := config.Parse("f", []byte(resourceV1+"    topicPattern: orders\n"), mountedSecrets(t))
	same(t, err, nil)
	same(t, []any{len(file.Warnings), file.Warnings[0].Kind, file.Warnings[0].Line}, []any{1, config.UnknownKey, 26})
}

func TestBadResourcesAndOtherYAMLAreRefusedAsYAML(t *testing.T) {
	for _, c := range [][3]string{
		{"kind: KafkaMirrorMaker2", "kind: KafkaConnect", "the only YAML that kferry reads"},
		{"  connectCluster", "\tconnectCluster", "not valid YAML near line 8"},
		{"username: mirror", "username: mirror\n      username: hunter2", "not valid YAML near line 18"},
		{"connectCluster: west", "connectCluster: east", "another targetCluster than connectCluster"},
		{"sourceCluster: east", "sourceCluster: south", "line 28 names a cluster"},
		{"type: scram-sha-512", "type: kerberos", `has the type "kerberos"`},
		{"secretName: user", "secretName: ../user", "line 18 needs a secretName"},
		{"topics: overridden", "topics: [a, b]", "line 34 has a list"},
		{"mirrors:", "mirror:", "no list in spec.mirrors"},
		{"kind: ConfigMap", "kind: KafkaMirrorMaker2", "a second KafkaMirrorMaker2"},
	} {
		requireRefusal(t, strings.Replace(resourceV1beta2, c[0], c[1], 1), c[2])
	}
	for _, text := range []string{"services:\n  mm2:\n    image: kafka\n", "clusters:\n- A\n- B\n", "---\nreplicas: 1\n"} {
		requireRefusal(t, text, "it is YAML")
	}
}
