package provenance

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/batch"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/mm2"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/scan"
)

// Start says where a new lane starts, if its source partition holds records that MirrorMaker 2 copied
// from its target. Those carry no flow's id, so it starts where the flow the other way took over.
// Otherwise it returns 0.
func (t *Tracker) Start(ctx context.Context, lane journal.Lane, targetUsed bool) (_ int64, err error) {
	// A flow of another file may have taken over since the last survey, unless there was nothing to copy.
	s := t.latest.Load()
	if s == nil || targetUsed || len(s.upstream) > 0 || t.reverseFlow() != nil {
		if s, err = t.surveys.Do(ctx, struct{}{}); err != nil {
			return 0, err
		}
	}
	if err := s.blindness(lane.Topic); err != nil {
		return 0, err
	}
	var lists config.Lists
	for _, n := range s.upstream {
		if n.cluster != s.target {
			continue
		}
		lists = n.lists
		at := slices.IndexFunc(n.lanes[lane.Topic], func(forward journal.Lane) bool {
			return forward.Partition == lane.Partition && forward.TargetID == lane.TopicID
		})
		if at >= 0 {
			return takeover(n.history(n.lanes[lane.Topic][at])), nil
		}
	}
	return 0, t.awaitTakeover(ctx, lane, lists)
}

// takeover returns the target offset at which a lane first took over from MirrorMaker 2, or 0.
func takeover(history journal.History) int64 {
	for _, claim := range history.Chains {
		if claim.Origin == journal.OriginMM2 {
			return claim.Target
		}
	}
	return 0
}

func (t *Tracker) reverseFlow() *config.Flow {
	for _, flow := range t.flowsInto(t.Flow.Source) {
		if flow.Source == t.Flow.Target {
			return &flow
		}
	}
	return nil
}

// awaitTakeover fails while the flow the other way has yet to take this partition over from
// MirrorMaker 2. Starting first would send all of MirrorMaker 2's copies back.
func (t *Tracker) awaitTakeover(ctx context.Context, lane journal.Lane, lists config.Lists) error {
	forward := t.reverseFlow()
	if forward == nil {
		return nil
	}
	if route := forward.RouteTopic(lane.Target, lists); !route.Copied || route.Target != lane.Topic {
		return nil
	}
	stored, err := t.imports.Do(ctx, struct{}{})
	if err != nil || !stored[mm2.OffsetKey{Connector: forward.MM2.Connector, Cluster: forward.SourceAlias, Topic: lane.Target, Partition: lane.Partition}] {
		return err
	}
	return &problem.Problem{
		Kind:   problem.Takeover,
		Cause:  fmt.Sprintf("MirrorMaker 2 has copied into topic %s on %s, and %s has not taken over from it yet", lane.Topic, t.Flow.Source, forward.Name()),
		Remedy: fmt.Sprintf("run %s; this lane starts where that one does, so that those copies are not sent back", forward.Name()),
	}
}

// readMM2Offsets returns the partitions for which MirrorMaker 2 has a position on this flow's source.
func (t *Tracker) readMM2Offsets(ctx context.Context) (map[mm2.OffsetKey]bool, error) {
	stored, forward := map[mm2.OffsetKey]bool{}, t.reverseFlow()
	// A topic that is hidden from this client is none of its business, so it goes by the listing.
	topics, err := t.Source.Client.Admin.ListTopics(ctx)
	if err != nil {
		return nil, t.Source.Client.Explain(err, kafka.Need{})
	}
	for _, topic := range []string{forward.MM2.OffsetsTopic, forward.MM2.ConnectorOffsetsTopic} {
		if !topics.Has(topic) {
			continue
		}
		partitions, err := t.Source.Partitions(ctx, topic)
		if err != nil {
			return nil, err
		}
		found := make([]map[mm2.OffsetKey]bool, len(partitions))
		var reads errgroup.Group
		for i, p := range partitions {
			found[i] = map[mm2.OffsetKey]bool{}
			reads.Go(func() error { return readOffsets(ctx, p, found[i]) })
		}
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		for _, keys := range found {
			maps.Copy(stored, keys)
		}
	}
	return stored, nil
}

func readOffsets(ctx context.Context, p *scan.Partition, stored map[mm2.OffsetKey]bool) error {
	log, err := p.Bounds(ctx)
	if err == nil {
		_, err = p.Records(ctx, log.Start, log.End, scan.Committed, func(r batch.Record) {
			if key, ok := mm2.DecodeOffsetKey(r.Key); ok {
				last, _ := mm2.DecodeOffset(r.Value)
				stored[key] = last >= 0
			}
		})
	}
	return err
}
