// Package move_test checks, through the binary, that consumer groups move between clusters without
// skipping a record, and replay no more than they must.
package move_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/record/mm2"
	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	everySecond = "emit.checkpoints.interval.seconds=1\nsync.group.offsets.interval.seconds=1\nrefresh.groups.interval.seconds=1"
	syncGroups  = "sync.group.offsets.enabled=true"
	none        = -1
)

// fakes returns fake clusters of the test's own.
func fakes(t *testing.T, count int, options harness.Options) []*harness.Cluster {
	t.Helper()
	t.Parallel()
	options.Fake = true
	return harness.StartAll(t, slices.Repeat([]harness.Options{options}, count)...)
}

func fakeFlow(t *testing.T) *harness.Flow {
	t.Helper()
	clusters := fakes(t, 2, harness.Options{})
	return harness.NewFlow(clusters[0], clusters[1])
}

// deployment writes one file for several flows.
func deployment(t *testing.T, flows []*harness.Flow, extra ...string) string {
	t.Helper()
	var aliases, lines []string
	for _, f := range flows {
		aliases, lines = append(aliases, f.SourceAlias, f.TargetAlias), append(lines, f.Settings()...)
	}
	slices.Sort(aliases)
	return flows[0].File(t, slices.Concat(lines, []string{"clusters=" + strings.Join(slices.Compact(aliases), ","), everySecond}, extra)...)
}

// command returns the arguments of a command on a flow.
func command(name, file string, f *harness.Flow, more ...string) []string {
	return slices.Concat([]string{name, "--config", file}, f.Flags(), more)
}

// report is the JSON of switchover and failover.
type report struct {
	Applied    bool `json:"applied"`
	WaitingFor []struct {
		Kind, Name string
	} `json:"waiting_for"`
	Stranded []struct {
		Topic   string
		Records int64
	} `json:"stranded"`
	LostAtLeast int64 `json:"lost_at_least"`
	Partitions  []struct {
		Topic      string
		LastOffset int64  `json:"last_copied_offset"`
		LastTime   string `json:"last_copied_time"`
	} `json:"partitions"`
	Groups []struct {
		Name, Outcome string
		Notes         []string
		AgeSeconds    int64 `json:"age_seconds"`
		Offsets       []struct {
			Old   *int64
			New   int64
			Exact bool
			Risk  struct{ Reread, Lose int64 } `json:"if_source_died"`
		}
	} `json:"groups"`
	Warnings     []string `json:"warnings"`
	CanStart     bool     `json:"can_start"`
	CountedTwice int64    `json:"counted_twice_at_most"`
	Verdict      readiness.Verdict
}

// kindsOf lists a standing's findings in their order.
func kindsOf(s readiness.Standing) string {
	var kinds []string
	for _, f := range s.Findings {
		kinds = append(kinds, string(f.Kind))
	}
	return strings.Join(kinds, " ")
}

// says runs a command, and requires an exit code and some parts of its output, which it returns.
func says(t *testing.T, code int, args []string, parts ...string) string {
	t.Helper()
	result := harness.Kferry(t, args...)
	said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Code != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(said, part) }) {
		t.Fatalf("%s: want exit code %d and %q, got %d and\n%s%s", args[0], code, parts, result.Code, result.Stdout, result.Stderr)
	}
	return said
}

// waitStatus waits until 'kferry status' shows what is wanted of a flow, and returns that view.
func waitStatus(t *testing.T, file string, f *harness.Flow, what string, holds func(status.Flow) bool) (view status.Flow) {
	t.Helper()
	harness.Eventually(t, "status to show "+what, func() error {
		if view = runJSON[status.Report](t, 0, command("status", file, f)).Flows[0]; !holds(view) {
			return fmt.Errorf("it shows %+v", view)
		}
		return nil
	})
	return view
}

func (r report) waits() string {
	var waits []string
	for _, w := range r.WaitingFor {
		waits = append(waits, w.Kind+" "+w.Name)
	}
	return strings.Join(waits, ", ")
}

// runJSON runs a command with --json, requires an exit code, and decodes its stdout.
func runJSON[T any](t *testing.T, code int, args []string) (decoded T) {
	t.Helper()
	result := harness.Kferry(t, append(args, "--json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &decoded); err != nil || result.Code != code {
		t.Fatalf("%s: exit code %d, want %d (%v)\n%s%s", args[0], result.Code, code, err, result.Stdout, result.Stderr)
	}
	return decoded
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func write(t *testing.T, c *harness.Cluster, topic string, count int) []*kgo.Record {
	t.Helper()
	records := harness.Numbered(topic, 0, count)
	c.Produce(t, records...)
	return records
}

func commit(t *testing.T, c *harness.Cluster, group, topic string, offset int64) {
	t.Helper()
	c.Commit(t, group, kadm.Offset{Topic: topic, At: offset, LeaderEpoch: 0})
}

// committed returns a group's commit on a partition. Its offset is none if there is no commit, or no answer.
func committed(t *testing.T, c *harness.Cluster, group, topic string, partition int32) kadm.Offset {
	t.Helper()
	fetched, _ := c.Admin.FetchOffsets(t.Context(), group)
	if found, ok := fetched.Lookup(topic, partition); ok && found.Err == nil {
		return found.Offset
	}
	return kadm.Offset{At: none}
}

func waitCommit(t *testing.T, c *harness.Cluster, group, topic string, partition int32, want int64) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s to be at %d of %s-%d", group, want, topic, partition), func() error {
		if at := committed(t, c, group, topic, partition).At; at != want {
			return fmt.Errorf("it is at %d", at)
		}
		return nil
	})
}

// checkpoints returns the latest checkpoints of a flow for partition 0, by group and topic.
func checkpoints(t *testing.T, f *harness.Flow) map[[2]string]mm2.Checkpoint {
	t.Helper()
	latest := map[[2]string]mm2.Checkpoint{}
	for _, record := range f.Target.ReadPartition(t, f.SourceAlias+".checkpoints.internal", 0, harness.Uncommitted) {
		checkpoint, err := mm2.DecodeCheckpoint(record.Key, record.Value)
		harness.Check(t, err)
		if checkpoint.Partition == 0 {
			latest[[2]string{checkpoint.Group, checkpoint.Topic}] = checkpoint
		}
	}
	return latest
}

func waitCheckpoint(t *testing.T, f *harness.Flow, group, topic string, upstream, downstream int64) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("a checkpoint of %s from %d to %d", group, upstream, downstream), func() error {
		if c, ok := checkpoints(t, f)[[2]string{group, topic}]; !ok || c.Upstream != upstream || c.Downstream != downstream {
			return fmt.Errorf("it has %+v", c)
		}
		return nil
	})
}

// waitRounds returns once the flow has finished some rounds of checkpoints that began after the call.
// Each round that has a group leaves a record in the journal before it commits.
func waitRounds(t *testing.T, f *harness.Flow, count int) {
	t.Helper()
	rounds := func() int {
		records := f.Target.ReadPartition(t, "mm2-kferry."+f.SourceAlias+".internal", 0, harness.Uncommitted)
		return len(slices.DeleteFunc(records, func(r *kgo.Record) bool { return string(r.Key) != "groups/observed" }))
	}
	goal := rounds() + count + 2
	harness.Until(t, "rounds of checkpoints", func() bool { return rounds() >= goal })
}

// join makes a member of a group that commits nothing, and returns the function that makes it leave.
func join(t *testing.T, c *harness.Cluster, group, topic string, options ...kgo.Opt) (leave func()) {
	t.Helper()
	assigned := make(chan struct{}, 1)
	client := c.NewClient(t, append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			select {
			case assigned <- struct{}{}:
			default:
			}
		}))...)
	harness.Until(t, group+" to have a member", func() bool { return len(assigned) > 0 })
	return client.Close
}

// firstUnread is the model: the offset of the first of a partition's records that is not among those read.
func firstUnread(partition []*kgo.Record, end int64, read ...[]*kgo.Record) int64 {
	values := map[string]bool{}
	for _, record := range slices.Concat(read...) {
		values[string(record.Value)] = true
	}
	for _, record := range partition {
		if !values[string(record.Value)] {
			return record.Offset
		}
	}
	return end
}

// before returns the records that a group at an offset has read.
func before(records []*kgo.Record, offset int64) []*kgo.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return r.Offset >= offset })
}

// wantOn returns where a group that has read some records belongs on partition 0 of a topic.
func wantOn(t *testing.T, c *harness.Cluster, topic string, read ...[]*kgo.Record) int64 {
	t.Helper()
	return firstUnread(c.ReadPartition(t, topic, 0, harness.Committed), c.EndOffsets(t, topic)[0], read...)
}

// requireOnce waits until partition 0 of a topic is long enough, and requires that it holds each record once.
func requireOnce(t *testing.T, c *harness.Cluster, topic string, want ...[]*kgo.Record) {
	t.Helper()
	values := func(records []*kgo.Record) (all []string) {
		for _, record := range records {
			all = append(all, string(record.Value))
		}
		return slices.Sorted(slices.Values(all))
	}
	wanted := values(slices.Concat(want...))
	c.WaitSize(t, topic, int64(len(wanted)))
	if got := values(c.ReadPartition(t, topic, 0, harness.Uncommitted)); !slices.Equal(got, wanted) {
		t.Fatalf("%s has %d records, which are not the %d that were written", topic, len(got), len(wanted))
	}
}
