package move_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

// Another team may reset or retire its flow at any moment.
func TestAnotherFlowsJournalMayGoWhileItIsRead(t *testing.T) {
	t.Parallel()
	const journal = "mm2-kferry.other.internal"
	for name, meanwhile := range map[string]func(*testing.T, *harness.Cluster){
		"deleted": func(t *testing.T, c *harness.Cluster) { c.DeleteTopic(t, journal) },
		"created again": func(t *testing.T, c *harness.Cluster) {
			c.DeleteTopic(t, journal)
			c.CreateTopic(t, journal, 1)
			write(t, c, journal, 1)
		},
		"listed, but unknown to its leader": func(_ *testing.T, c *harness.Cluster) {
			c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: journal, Err: kerr.UnknownTopicOrPartition, Count: 5})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fakeFlow(t)
			topic := f.Topic(t, "orders", 1)
			write(t, f.Source, topic, 10)
			file := f.File(t)
			worker := harness.StartWorker(t, file)
			f.WaitCopy(t, topic)
			worker.Stop(t)

			f.Target.CreateTopic(t, journal, 1)
			reading := harness.Hold(t, f.Target, func(req *kmsg.ListOffsetsRequest) bool {
				return slices.ContainsFunc(req.Topics, func(asked kmsg.ListOffsetsRequestTopic) bool { return asked.Topic == journal })
			})
			translating := harness.Command{Args: command("translate", file, f, "--topic", topic, "--partition", "0", "--offset", "4")}.Start(t)
			reading.Wait(t)
			meanwhile(t, f.Target)
			reading.Release()
			if said := translating.Wait(t).OK(t); !strings.Contains(said, "offset 4 on the target (exact)") {
				t.Errorf("it says %q", said)
			}
		})
	}
}
