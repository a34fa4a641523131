package clients

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/groups"
)

// searchedOffsets is how far back from its end a partition is read, past the copies that flows have put there.
const searchedOffsets = 100_000

// Topic is one that has been written to. Kafka keeps no user and no host with a record.
type Topic struct {
	Topic            string    `json:"topic"`
	Last             time.Time `json:"last"` // the newest timestamp among the latest records
	Producers        []int64   `json:"producer_ids,omitempty"`
	TransactionalIDs []string  `json:"transactional_ids,omitempty"`
	Allowed          []string  `json:"allowed_principals,omitempty"` // to write to it
}

func (l *look) findWriters(ctx context.Context) error {
	listed, err := l.Admin.ListTopics(ctx, nil)
	if err != nil {
		return err
	}
	partitions, err := l.Logs.AllPartitions(ctx, slices.DeleteFunc(listed.Names(), func(name string) bool {
		return config.IsOwnTopic(name) || l.policy.IsInternal(name) || l.policy.IsHeartbeat(name)
	}))
	if err != nil {
		return err
	}
	found, errs := make([][]logs.Write, len(partitions)), make([]error, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p *logs.Partition) { found[i], errs[i] = l.writesTo(ctx, p) })
	var producers []int64
	for i, p := range partitions {
		if errs[i] != nil {
			return errs[i]
		}
		if n := len(l.Topics); len(found[i]) > 0 && (n == 0 || l.Topics[n-1].Topic != p.Topic) {
			l.Topics = append(l.Topics, Topic{Topic: p.Topic})
		}
		for _, write := range found[i] {
			t := &l.Topics[len(l.Topics)-1]
			if write.At.After(t.Last) {
				t.Last = write.At.UTC()
			}
			if write.Producer != batch.NoProducer && !slices.Contains(t.Producers, write.Producer) {
				t.Producers, producers = append(t.Producers, write.Producer), append(producers, write.Producer)
			}
		}
	}
	l.nameWriters(ctx, producers)
	return nil
}

// writesTo returns a partition's latest writes in the window. After a switchover, the offset at which it was
// drained tells, whatever the timestamps say.
func (l *look) writesTo(ctx context.Context, p *logs.Partition) ([]logs.Write, error) {
	m, moved := l.moves[p.Topic]
	from := m.Partition(p.Index).Source
	if !l.SinceMove || !moved || m.Failover || m.At != l.Since.UnixMilli() || !m.TopicID.Matches(p.TopicID) {
		var err error
		if from, err = p.OffsetAt(ctx, l.Since); err != nil || from < 0 {
			return nil, err
		}
	}
	writes, short, err := p.LatestWrites(ctx, from, searchedOffsets, l.flowProducers)
	if problem.Is(err, problem.Denied) { // its offsets may be asked for all the same
		return []logs.Write{{Producer: batch.NoProducer}}, nil
	} else if !short || err != nil {
		return writes, err
	}
	last, err := p.LastTimestamps(ctx)
	for producer, millis := range last {
		if at := time.UnixMilli(millis); at.After(l.Since) && !slices.Contains(l.flowProducers, producer) {
			writes = append(writes, logs.Write{Producer: producer, At: at})
		}
	}
	return writes, err
}

// nameWriters adds what the coordinators and the ACLs tell, where they may be asked.
func (l *look) nameWriters(ctx context.Context, producers []int64) {
	if len(l.Topics) == 0 {
		return
	}
	var transactions map[int64]kadm.DescribedTransaction
	if len(producers) > 0 {
		transactions = l.Admin.Transactions(ctx, producers)
	}
	rules, _ := flow.ListRules(ctx, l.Admin, kmsg.ACLResourceTypeTopic)
	for i := range l.Topics {
		t := &l.Topics[i]
		t.Allowed = access.WritersOf(t.Topic, rules)
		for _, producer := range t.Producers {
			if id := transactions[producer].TxnID; id != "" {
				t.TransactionalIDs = append(t.TransactionalIDs, id)
			}
		}
	}
}
