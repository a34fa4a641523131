//go:build kafka

package cutover_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

// The third cluster is also the one that dies, so the test that kills it does not run beside the others.
var kafkaClusters = harness.Shared(harness.Options{}, harness.Options{}, harness.Options{})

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
