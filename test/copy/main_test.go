// Package copy_test checks, through the binary, that `kferry run` copies topics faithfully and once.
package copy_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fakeFlow returns a flow between fake clusters of its own.
func fakeFlow(t *testing.T, options harness.Options) *harness.Flow {
	t.Helper()
	t.Parallel()
	options.Fake = true
	clusters := harness.StartAll(t, options, options)
	return harness.NewFlow(clusters[0], clusters[1])
}

// fill writes count records to each partition of a source topic.
func fill(t *testing.T, f *harness.Flow, topic string, count int) {
	t.Helper()
	var records []*kgo.Record
	for partition := range f.Source.EndOffsets(t, topic) {
		records = append(records, harness.Numbered(topic, int32(partition), count)...)
	}
	f.Source.Produce(t, records...)
}

// waitProgress waits until every partition of a topic's copy has grown.
func waitProgress(t *testing.T, f *harness.Flow, topic string) {
	t.Helper()
	before := f.Target.EndOffsets(t, f.Remote(topic))
	harness.Eventually(t, "every lane of "+topic+" to copy", func() error {
		now := f.Target.EndOffsets(t, f.Remote(topic))
		for partition := range before {
			if now[partition] == before[partition] {
				return fmt.Errorf("partition %d stays at %d", partition, now[partition])
			}
		}
		return nil
	})
}
