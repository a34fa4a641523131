package harness

import "fmt"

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
