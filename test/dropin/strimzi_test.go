//go:build kafka

package dropin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

const resource = `apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker2
metadata:
  name: mirror
spec:
  connectCluster: %[2]s
  clusters:
    - {alias: %[1]s, bootstrapServers: "%[3]s"}
    - {alias: %[2]s, bootstrapServers: "%[4]s"}
  mirrors:
    - sourceCluster: %[1]s
      targetCluster: %[2]s
      topicsPattern: %[5]s
      sourceConnector:
        config:
          replication.factor: 1
`

// startConnect runs a worker and a source connector as Strimzi's operator sets them up for that resource.
func startConnect(t *testing.T, f *harness.Flow, topic string) *harness.Process {
	const converter = "org.apache.kafka.connect.converters.ByteArrayConverter"
	url := "http://" + harness.Addr(harness.FreePort(t))
	lines := []string{
		"bootstrap.servers=" + f.Target.Bootstrap(), "listeners=" + url, "group.id=mirrormaker2-cluster", "plugin.discovery=service_load",
		"key.converter=" + converter, "value.converter=" + converter, "header.converter=" + converter, "offset.storage.partitions=3",
	}
	for kind, ending := range map[string]string{"offset": "offsets", "config": "configs", "status": "status"} {
		lines = append(lines, kind+".storage.topic=mirrormaker2-cluster-"+ending, kind+".storage.replication.factor=1")
	}
	connect := harness.JVM{}.Start(t, "class", "org.apache.kafka.connect.cli.ConnectDistributed", harness.WriteFile(t, "connect.properties", lines...))
	body, err := json.Marshal(map[string]any{"name": f.Name() + ".MirrorSourceConnector", "config": map[string]string{
		"connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector", "topics": topic,
		"source.cluster.alias": f.SourceAlias, "source.cluster.bootstrap.servers": f.Source.Bootstrap(),
		"target.cluster.alias": f.TargetAlias, "target.cluster.bootstrap.servers": f.Target.Bootstrap(),
		"replication.factor": "1", "offset-syncs.topic.replication.factor": "1", "heartbeats.replication.enabled": "false",
	}})
	harness.Check(t, err)
	harness.Eventually(t, "Connect to take the connector", func() error {
		answer, err := http.Post(url+"/connectors", "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusCreated {
			return fmt.Errorf("it answers %s", answer.Status)
		}
		return nil
	})
	return connect
}

func TestKferryTakesOverFromConnectUnderStrimzisNames(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 3)
	load := f.Source.StartLoad(t, harness.Load{Topic: topic, Rate: 200})
	connect := startConnect(t, f, topic)
	harness.Until(t, "Connect to copy", func() bool { return slices.Contains(f.Target.Topics(t), f.Remote(topic)) })
	f.WaitProgress(t, topic)

	file := harness.WriteFile(t, "mirror.yaml", fmt.Sprintf(resource, f.SourceAlias, f.TargetAlias, f.Source.Bootstrap(), f.Target.Bootstrap(), topic))
	worker := harness.StartWorker(t, file)
	worker.WaitEvent(t, harness.Event{"state": "blocked", "kind": "takeover", "topic": topic})
	connect.Terminate(t)
	f.WaitProgress(t, topic)
	load.Stop(t)
	f.WaitCopy(t, topic)
	harness.Verify(t, file)
}
