//go:build kafka

package faults_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/test/harness"
)

// busy is a trial whose two topics are written to all the time, one of them in transactions.
type busy struct {
	trial
	topics []string
	loads  []*harness.Traffic
}

func (tr trial) underLoad() busy {
	b := busy{trial: tr, topics: []string{tr.Topic(tr.t, "plain", 3), tr.Topic(tr.t, "transactional", 2)}}
	b.loads = []*harness.Traffic{
		tr.Source.StartLoad(tr.t, harness.Load{Topic: b.topics[0], Rate: 300, Codec: kgo.Lz4Compression()}),
		tr.Source.StartLoad(tr.t, harness.Load{Topic: b.topics[1], Rate: 10, Transactional: true}),
	}
	return b
}

func (b busy) waitProgress() {
	b.t.Helper()
	for _, topic := range b.topics {
		b.WaitProgress(b.t, topic)
	}
}

func (b busy) finish() {
	b.t.Helper()
	harness.StopLoads(b.t, b.loads...)
	b.trial.finish(b.topics...)
	b.waitHealthy()
}

// waitStopped waits until a fault makes a worker report a lane as blocked, or give up its lanes.
func (b busy) waitStopped(worker *harness.Worker, fault func()) {
	b.t.Helper()
	reports := func() int {
		return len(worker.Events(harness.Event{"state": "blocked", "level": "WARN"})) + strings.Count(worker.Log(), "gave up all lanes")
	}
	before := reports()
	fault()
	harness.Until(b.t, "the worker to report that lanes have stopped", func() bool { return reports() > before })
}

// quickSessions lets a broker that was killed register again soon.
var quickSessions = []string{"broker.session.timeout.ms=6000", "broker.heartbeat.interval.ms=500"}

func TestBrokersThatCrashOrFreeze(t *testing.T) {
	t.Parallel()
	options := harness.Options{Settings: quickSessions}
	clusters := harness.StartAll(t, options, options)
	b := newTrial(t, clusters[0], clusters[1]).underLoad()
	worker := b.start()
	b.waitProgress()

	for _, c := range clusters {
		b.waitStopped(worker, c.Kill)
		c.Restart(t)
		b.waitProgress()
	}

	// What was sent to the frozen broker is appended when it wakes, long after the worker gave up on it.
	b.waitStopped(worker, b.Target.Brokers[0].Freeze)
	b.Target.Brokers[0].Thaw()
	b.waitProgress()
	b.finish()
}

func TestBrokenNetworks(t *testing.T) {
	t.Parallel()
	for name, side := range map[string]int{"source": 0, "target": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clusters := []*harness.Cluster{calm(t)[0], calm(t)[1]}
			clusters[side] = harness.Start(t, harness.Options{Relay: true})
			relay := clusters[side].Brokers[0].Relay
			relay.Delay(60 * time.Millisecond) // so that requests are always under way
			b := newTrial(t, clusters[0], clusters[1]).underLoad()
			worker := b.start()
			b.waitProgress()

			for range 5 {
				relay.Cut()
				b.waitProgress()
			}
			// The old connections stay open and silent, as behind a firewall that has forgotten them.
			for _, fault := range []func(){relay.DropReplies, relay.BlackHole} {
				b.waitStopped(worker, fault)
				relay.Heal()
				b.waitProgress()
			}
			b.finish()
		})
	}
}

func TestQuotasSlowTheCopyAndBlockNothing(t *testing.T) {
	t.Parallel()
	for name, side := range map[string]int{"consumer_byte_rate": 0, "producer_byte_rate": 1} {
		t.Run(name, func(t *testing.T) {
			tr, client := calmTrial(t), harness.Unique("limited-")
			tr.file = tr.File(t, tr.SourceAlias+".client.id="+client, tr.TargetAlias+".client.id="+client)
			const rate = 100 << 10
			altered, err := calm(t)[side].Admin.AlterClientQuotas(context.Background(), []kadm.AlterClientQuotaEntry{{
				Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &client}},
				Ops:    []kadm.AlterClientQuotaOp{{Key: name, Value: rate}},
			}})
			harness.Check(t, err)
			harness.Check(t, altered[0].Err)
			calm(t)[side].Settle(t)

			topic, worker := tr.copied(2)
			tr.waitHealthy()
			warned := len(worker.Events(harness.Event{"level": "WARN"}))
			// A broker allows ten seconds' worth at once. This is twice that.
			for range 20 {
				records := append(harness.Numbered(topic, 0, 50), harness.Numbered(topic, 1, 50)...)
				for _, r := range records {
					r.Value = make([]byte, rate/len(records))
				}
				tr.Source.ProduceBatches(t, kgo.NoCompression(), records...)
			}
			tr.WaitCopy(t, topic)
			tr.Fill(t, topic, 10)
			tr.WaitCopy(t, topic)
			for _, warning := range worker.Events(harness.Event{"level": "WARN"})[warned:] {
				if warning["kind"] != "quota" || !strings.Contains(warning["msg"], name) {
					t.Errorf("a quota was reported as something else: %v", warning)
				}
			}
			tr.file = tr.File(t) // the commands are not under the quota
			tr.finish(topic)
		})
	}
}
