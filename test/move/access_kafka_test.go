//go:build kafka

package move_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/test/harness"
)

// application logs in under a flow's prefix, and has prefixed rights on its source.
type application struct {
	*harness.Flow
	user string
}

func newApplication(t *testing.T, f *harness.Flow, operations ...string) application {
	t.Helper()
	app := application{f, f.Prefix + "app"}
	// The topics come first: they show other tests' flows that the user is none of theirs.
	for _, operation := range append([]string{"READ", "WRITE"}, operations...) {
		f.Source.AddACLs(t, fmt.Sprintf("ALLOW %s %s %s...", operation, app.user, f.Prefix))
	}
	f.Source.AddACLs(t, fmt.Sprintf("ALLOW READ %s group:%s...", app.user, f.Prefix), fmt.Sprintf("ALLOW WRITE %s transaction:%s...", app.user, f.Prefix))
	f.Source.AddUser(t, app.user)
	return app
}

// transact writes a record in a transaction.
func (app application) transact(t *testing.T, c *harness.Cluster, topic string) error {
	t.Helper()
	client := c.ClientOf(t, app.user, kgo.TransactionalID(harness.Unique(app.Prefix)))
	defer client.Close()
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err := harness.Flush(client, harness.Numbered(topic, 0, 1)); err != nil {
		return err
	}
	return client.EndTransaction(t.Context(), kgo.TryCommit)
}

func (app application) requireWrites(t *testing.T, allowed, denied *harness.Cluster, topic string) {
	t.Helper()
	if err := app.transact(t, denied, topic); !errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		t.Fatalf("a write that is to be denied gives %v", err)
	}
	harness.Check(t, app.transact(t, allowed, topic))
	allowed.WaitStable(t, topic)
}

// firstRead joins a group, and returns the first record that it gets.
func (app application) firstRead(t *testing.T, c *harness.Cluster, group, topic string) *kgo.Record {
	t.Helper()
	client := c.ClientOf(t, app.user, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	fetches := client.PollRecords(ctx, 1)
	harness.Check(t, fetches.Err())
	return fetches.Records()[0]
}

// It runs alone, since the runbook asks who else uses the source.
func TestAnApplicationWorksAfterTheMigrationRunbookOnKafka(t *testing.T) {
	a, b := kafkaClusters(t)[0], kafkaClusters(t)[1]
	o := newOperator(a, b)
	o.Prefix = harness.Unique("") + "-"
	o.settings = []string{"A->B.topics=" + o.Prefix + ".*", "A->B.groups=billing," + o.Prefix + ".*", "heartbeats.topic.replication.factor=1", "checkpoints.topic.replication.factor=1"}
	app := newApplication(t, o.Flow)
	topic, group := o.Topic(t, "orders", 1, "message.timestamp.after.max.ms=60000"), o.Prefix+"shipping"
	quota := kadm.ClientQuotaEntity{{Type: "user", Name: &app.user}}
	_, err := a.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{Entity: quota, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 5e6}}}})
	harness.Check(t, err)
	a.Settle(t)
	records := write(t, a, topic, 100)
	a.DeleteRecords(t, topic, 0, 10)
	commit(t, a, group, topic, 30)
	commit(t, a, "billing", topic, 20)

	o.follow(t, "migration.md", map[string]func(){
		"Wait until it has caught up": func() { o.WaitCopy(t, topic) },
		"Move the rights": func() {
			says(t, 1, []string{"ready", "--config", o.file, "--quiet-period", "0s"}, "User:"+app.user+" lacks", "User:"+app.user+" has no SCRAM-SHA-256 password on B")
			said := says(t, 1, []string{"access", "--config", o.file}, "producer_byte_rate=5000000", "--entity-name "+app.user)
			expect(t, "whether a password is shown", strings.Contains(said, harness.Password), false)
			b.AddUser(t, app.user)
		},
		"Rehearse": func() { app.requireWrites(t, a, b, topic) },
		"Check, and stop": func() {
			app.requireWrites(t, b, a, topic)
			expect(t, "the first record that it reads", string(app.firstRead(t, b, group, topic).Value), string(records[30].Value))
			expect(t, "the limit on timestamps", b.TopicConfig(t, topic)["message.timestamp.after.max.ms"], "60000")
			quotas, err := b.Admin.DescribeClientQuotas(t.Context(), true, []kadm.DescribeClientQuotaComponent{{Type: "user", MatchName: &app.user}})
			harness.Check(t, err)
			expect(t, "the quota", quotas[0].Values[0], kadm.ClientQuotaValue{Key: "producer_byte_rate", Value: 5e6})
		},
		"Retire the flow": func() { o.worker.Stop(t) },
	})
	app.requireWrites(t, b, a, topic)
}

func TestAFenceSparesTheFlowBackAndAMoveBackLiftsItOnKafka(t *testing.T) {
	f := kafkaFlow(t)
	f.SameName = true
	app, back := newApplication(t, f), f.Reversed()
	f.Target.AddACLs(t, "ALLOW DESCRIBE "+app.user+" "+f.Prefix+"...")
	f.Target.AddUser(t, app.user)
	m := migration{Flow: f, topic: f.Topic(t, "orders", 1), file: deployment(t, []*harness.Flow{f, back})}
	harness.StartWorker(t, m.file)
	harness.Check(t, app.transact(t, f.Source, m.topic))
	f.Source.WaitStable(t, m.topic)
	f.WaitCopy(t, m.topic)
	says(t, 0, m.command("access", "--apply", "--yes"))

	// A producer that nobody stops.
	forgotten, acknowledged := f.Source.ClientOf(t, app.user), 0
	switchover := harness.Command{Args: m.switchover("--yes", "--fence")}.Start(t)
	harness.Until(t, "the fence", func() bool {
		err := harness.Flush(forgotten, harness.Numbered(m.topic, 0, 1))
		if err == nil {
			acknowledged++
		}
		return errors.Is(err, kerr.TopicAuthorizationFailed) || !switchover.Running()
	})
	switchover.Wait(t).OK(t)
	expect(t, "the records on the target", f.Target.Size(t, m.topic), int64(1+acknowledged))
	// Another team's move the other way leaves the fence alone.
	says(t, 0, startMigration(t, harness.NewFlow(f.Target, f.Source)).switchover("--yes"))
	app.requireWrites(t, f.Target, f.Source, m.topic)
	harness.Until(t, "the flow back to pass the fence", func() bool { return len(f.Source.ReadPartition(t, m.topic, 0, harness.Committed)) == 2+acknowledged })

	says(t, 0, command("switchover", m.file, back, "--yes", "--fence", "--quiet-period", "500ms"), "lifted the fence on "+f.SourceAlias, "Consumers can start")
	app.requireWrites(t, f.Source, f.Target, m.topic)
	says(t, 0, m.switchover("--yes"), "lifted the fence on "+f.TargetAlias)
	harness.Check(t, app.transact(t, f.Target, m.topic))
}

func TestAShareGroupGetsItsWaitingRecordsAfterAMoveOnKafka(t *testing.T) {
	for _, name := range []string{"switchover", "failover"} {
		t.Run(name, func(t *testing.T) {
			f := kafkaFlow(t)
			topic, group, file := f.Topic(t, "jobs", 1), f.Prefix+"queue", f.File(t, everySecond)
			configs := []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}}
			_, err := (&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
				{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group, Configs: configs},
			}}).RequestWith(t.Context(), f.Source.Client)
			harness.Check(t, err)
			write(t, f.Source, topic, 110)
			f.Source.DeleteRecords(t, topic, 0, 10)
			share(t, f.Source, group, topic, 100)
			// The start offset trails by one acknowledgement, so these are delivered again.
			again := write(t, f.Source, topic, 20)
			share(t, f.Source, group, topic, 20)
			waiting := slices.Concat(again, write(t, f.Source, topic, 900))
			harness.StartWorker(t, file)
			f.WaitCopy(t, topic)
			waitCheckpoint(t, f, group, f.Remote(topic), 110, 100)

			says(t, 0, command(name, file, f, "--yes"), "1 group moved", "would read 20 records of "+topic+" again", "gave 1 group on "+f.TargetAlias+" the source's configs")
			if err := harness.ComparePartition(waiting, share(t, f.Target, group, f.Remote(topic), 920)); err != nil {
				t.Error(err)
			}
		})
	}
}

// share takes and accepts some records as a member of a share group.
func share(t *testing.T, c *harness.Cluster, group, topic string, count int) (records []*kgo.Record) {
	t.Helper()
	client := c.NewClient(t, kgo.ShareGroup(group), kgo.ConsumeTopics(topic))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		harness.Check(t, ctx.Err())
		records = append(records, fetches.Records()...)
		client.MarkAcks(kgo.AckAccept)
	}
	harness.Check(t, client.FlushAcks(ctx))
	return records
}

func TestVerifyComparesAllButTheTimestampsThatATargetReplacesOnKafka(t *testing.T) {
	f := kafkaFlow(t)
	topic := f.Topic(t, "orders", 1)
	f.Target.CreateTopic(t, f.Remote(topic), 1, "message.timestamp.type=LogAppendTime")
	write(t, f.Source, topic, 100)
	file := f.File(t)
	worker := harness.StartWorker(t, file)
	f.Target.WaitSize(t, f.Remote(topic), 100)
	worker.Stop(t)
	says(t, 0, command("verify", file, f), "100 records equal", "has replaced their timestamps")
	says(t, 1, command("verify", file, f, "--strict"))
}
