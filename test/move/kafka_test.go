//go:build kafka

package move_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// The third cluster is also the one that dies, so the tests that kill it do not run beside the others.
var kafkaClusters = harness.Shared(eagerCleaner, eagerCleaner, harness.Options{Secured: true})

var eagerCleaner = harness.Options{Secured: true, Settings: []string{"log.cleaner.backoff.ms=200"}}

func kafkaFlow(t *testing.T) *harness.Flow {
	t.Helper()
	t.Parallel()
	return harness.NewFlow(kafkaClusters(t)[0], kafkaClusters(t)[1])
}

func TestDisasterAndFailbackOnKafka(t *testing.T) {
	checkDisaster(t, kafkaClusters(t)[2], kafkaClusters(t)[1])
}

const translateOffsets = `
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.connect.mirror.RemoteClusterUtils;

public class Main {
    public static void main(String[] args) throws Exception {
        Map<String, Object> properties = Map.of("bootstrap.servers", args[0]);
        for (int i = 2; i < args.length; i++) {
            for (var entry : RemoteClusterUtils.translateOffsets(properties, args[1], args[i], Duration.ofMinutes(1)).entrySet()) {
                System.out.println(args[i] + " " + entry.getKey() + " " + entry.getValue().offset());
            }
        }
    }
}`

func TestTwentyGroupsLandOnTheirFirstUnreadRecordsOnKafka(t *testing.T) {
	f := kafkaFlow(t)
	checkTwentyGroups(t, f, func(topic string, want map[string]int64) {
		groups := slices.Sorted(maps.Keys(want))
		var lines strings.Builder
		for _, group := range groups {
			fmt.Fprintf(&lines, "%s %s-0 %d\n", group, topic, want[group])
		}
		expect(t, "what Java reads", harness.Java(t, translateOffsets, append([]string{f.Target.Bootstrap(), f.SourceAlias}, groups...)...), lines.String())
	})
}

func TestAGroupOnTwoSourcesStartsAtItsFirstUnreadRecordOnKafka(t *testing.T) {
	t.Parallel()
	checkAggregate(t, kafkaClusters(t))
}

func TestSyncOnlyMovesIdleGroupsForwardOnKafka(t *testing.T) { checkSyncRules(t, kafkaFlow(t)) }

func TestSwitchoverNamesWhatItWaitsForOnKafka(t *testing.T) { checkSwitchoverWaits(t, kafkaFlow(t)) }

// Members of KIP-848 groups are described by another request than classic ones.
func TestMembersOfTheNewGroupProtocolCountOnKafka(t *testing.T) {
	t.Parallel()
	t.Run("sync", func(t *testing.T) { checkSyncRules(t, kafkaFlow(t), kgo.ServerSideBalancer()) })
	t.Run("switchover", func(t *testing.T) { checkSwitchoverWaits(t, kafkaFlow(t), kgo.ServerSideBalancer()) })
}

func TestNoGroupSkipsARecordOfATopicThatBothSidesCompactOnKafka(t *testing.T) {
	f, random := kafkaFlow(t), rand.New(rand.NewPCG(7, 7))
	topic := f.Topic(t, "table", 1, "cleanup.policy=compact", "segment.ms=60000", "min.cleanable.dirty.ratio=0")
	const keys = 60
	// Each round is an hour after the last, and so closes the segment before it for the cleaner.
	update := func(hoursAgo, count int) {
		records := harness.Numbered(topic, 0, count)
		for _, record := range records {
			record.Key, record.Timestamp = fmt.Append(nil, random.IntN(keys)), time.Now().Add(-time.Duration(hoursAgo)*time.Hour)
		}
		for some := range slices.Chunk(records, 10) {
			f.Source.ProduceBatches(t, kgo.Lz4Compression(), some...)
		}
	}
	waitCleaned := func(c *harness.Cluster, topic string, active int) {
		harness.Until(t, "the cleaner", func() bool { return len(c.ReadPartition(t, topic, 0, harness.Committed)) <= keys+active })
	}
	update(3, 200)
	update(2, 20)
	waitCleaned(f.Source, topic, 20)
	file := f.File(t, everySecond, syncGroups)
	worker := harness.StartWorker(t, file)
	f.WaitCopy(t, topic)
	copied := f.Source.ReadPartition(t, topic, 0, harness.Committed)

	// These are copied whole, and then cleaned on both sides along with what came before.
	update(1, 30)
	f.Target.WaitSize(t, f.Remote(topic), int64(len(copied)+30))
	update(0, 1)
	f.Target.WaitSize(t, f.Remote(topic), int64(len(copied)+31))
	waitCleaned(f.Source, topic, 1)
	waitCleaned(f.Target, f.Remote(topic), 1)
	worker.Stop(t)
	harness.StartWorker(t, file)

	source, target := f.Source.ReadPartition(t, topic, 0, harness.Committed), f.Target.ReadPartition(t, f.Remote(topic), 0, harness.Committed)
	for i := range 20 {
		commit(t, f.Source, fmt.Sprint(f.Prefix, i), topic, int64(i*13))
	}
	for i := range 20 {
		group := fmt.Sprint(f.Prefix, i)
		harness.Until(t, group+" to be synced", func() bool { return committed(t, f.Target, group, f.Remote(topic), 0).At != none })
		at, want := committed(t, f.Target, group, f.Remote(topic), 0).At, firstUnread(target, none, before(source, int64(i*13)))
		answer := runJSON[translation](t, 0, command("translate", file, f, "--topic", topic, "--partition", "0", "--offset", fmt.Sprint(i*13)))
		expect(t, "the translation for "+group, answer.Offset, at)
		if again := len(before(target, want)) - len(before(target, at)); at > want || answer.Exact && again > 0 {
			t.Errorf("%s is at %d (exact: %t), and its first unread record at %d", group, at, answer.Exact, want)
		}
	}
}

func TestMovesThatOnceWentWrongOnKafka(t *testing.T) {
	t.Parallel()
	for name, check := range moveCases() {
		t.Run(name, func(t *testing.T) { check(t, kafkaFlow(t)) })
	}
}
