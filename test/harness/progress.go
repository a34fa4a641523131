package harness

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Fill writes count records to each partition of a source topic.
func (f *Flow) Fill(t T, topic string, count int) {
	t.Helper()
	var records []*kgo.Record
	for partition := range f.Source.EndOffsets(t, topic) {
		records = append(records, Numbered(topic, int32(partition), count)...)
	}
	f.Source.Produce(t, records...)
}

// WaitProgress waits until every partition of a topic's copy has grown.
func (f *Flow) WaitProgress(t T, topic string) {
	t.Helper()
	before := f.Target.EndOffsets(t, f.Remote(topic))
	Eventually(t, "every lane of "+topic+" to copy", func() error {
		now := f.Target.EndOffsets(t, f.Remote(topic))
		for partition := range before {
			if now[partition] == before[partition] {
				return fmt.Errorf("partition %d stays at %d", partition, now[partition])
			}
		}
		return nil
	})
}
