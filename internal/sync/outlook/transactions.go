package outlook

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// stalledAfter is how long a partition's last stable offset may stand still once it has been seen to move.
const stalledAfter = 10 * time.Second

// Transactions tells a transaction that does not end on the target from those that running applications have
// open all the time. The zero value has seen nothing.
type Transactions struct {
	open map[placement.Partition]openSince
}

type openSince struct {
	stable int64
	since  time.Time
	moved  bool // the last stable offset has been seen to
}

// Look sets TargetTransaction in some topics. If it is strict, a transaction counts until it has been seen to end.
// A copy that cannot be asked is passed over: whatever reads it says why.
func (t *Transactions) Look(ctx context.Context, target *logs.Cluster, topics []readiness.Topic, strict bool) {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Target
	}
	partitions, _ := target.AllPartitions(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	stables := make([]int64, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p *logs.Partition) {
		stables[i] = placement.None
		if stable, open, err := p.Stable(ctx); open && err == nil {
			stables[i] = stable
		}
	})
	now, before := time.Now(), t.open
	t.open = map[placement.Partition]openSince{}
	stalled := map[string]*int32{}
	for i, p := range partitions {
		if stables[i] == placement.None {
			continue
		}
		name := placement.Partition{Topic: p.Topic, Index: p.Index}
		seen, known := before[name]
		if !known || seen.stable != stables[i] {
			seen = openSince{stable: stables[i], since: now, moved: before != nil}
		}
		t.open[name] = seen
		if strict && !seen.moved || now.Sub(seen.since) >= stalledAfter {
			stalled[p.Topic] = cmp.Or(stalled[p.Topic], &p.Index)
		}
	}
	for i, topic := range topics {
		topics[i].TargetTransaction = stalled[topic.Target]
	}
}
