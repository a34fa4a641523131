// Package handover passes the copying between MirrorMaker 2 and kferry. A takeover waits for MirrorMaker 2
// to stop and goes on from its offsets, and a handback stores kferry's positions as such offsets.
package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/record/mm2"
)

// Handover passes a flow between MirrorMaker 2 and kferry, in either direction.
type Handover struct{ Flow *flow.Flow }

// mm2Positions are the source offsets at which MirrorMaker 2 would resume. Zero stands for none.
type mm2Positions map[mm2.OffsetKey]int64

func (h Handover) offsetKey(lane journal.Lane) mm2.OffsetKey {
	return mm2.OffsetKey{Connector: h.Flow.ConnectorOf(lane.Topic).Name, Cluster: h.Flow.SourceAlias, Topic: lane.Topic, Partition: lane.Partition}
}

// offsetsTopics returns MirrorMaker 2's offsets topics. A later one wins.
func (h Handover) offsetsTopics() []string {
	if own := h.Flow.MM2.ConnectorOffsetsTopic; own != "" && own != h.Flow.MM2.OffsetsTopic {
		return []string{h.Flow.MM2.OffsetsTopic, own}
	}
	return []string{h.Flow.MM2.OffsetsTopic}
}

// errOffsetsHidden marks a denial that leaves open whether there is an offsets topic at all.
var errOffsetsHidden = errors.New("the offsets topic may not be described")

// ownHeader marks the offsets that kferry stores, which Connect reads like any other. The journal says
// so too, but a flow that is started over has a new one, and must not go on from its old end.
const ownHeader = "kferry"

func isOwn(record batch.Record) bool {
	return slices.ContainsFunc(record.Headers, func(h batch.Header) bool { return h.Key == ownHeader })
}

// briefly rides out a leader's move, or a topic that not every broker knows yet.
func briefly(ctx context.Context, step func() error) error {
	return kafka.Patience{Limit: 1500 * time.Millisecond, Outage: true}.Do(ctx, step)
}

// readPositions counts an offset that kferry stored as none, unless withOwn is set.
func (h Handover) readPositions(ctx context.Context, withOwn bool) (mm2Positions, error) {
	positions := mm2Positions{}
	for _, topic := range h.offsetsTopics() {
		var records map[mm2.OffsetKey]batch.Record
		if err := briefly(ctx, func() (err error) {
			records, err = h.readOffsets(ctx, topic)
			return err
		}); err != nil {
			return nil, err
		}
		for key, record := range records {
			if key.Connector != h.Flow.ConnectorOf(key.Topic).Name || key.Cluster != h.Flow.SourceAlias || record.Value == nil {
				continue
			}
			last, err := mm2.DecodeOffset(record.Value)
			if err != nil {
				return nil, &problem.Problem{
					Kind:   problem.Takeover,
					Cause:  fmt.Sprintf("topic %s has a value for %s that is %v", topic, record.Key, err),
					Remedy: "write the right offset, or a tombstone, for that key",
				}
			}
			if !withOwn && isOwn(record) {
				last = -1
			}
			positions[key] = max(last, -1) + 1
		}
	}
	return positions, nil
}

func (h Handover) readOffsets(ctx context.Context, topic string) (map[mm2.OffsetKey]batch.Record, error) {
	target := h.Flow.To.Logs
	if _, err := target.Partitions(ctx, topic); problem.Is(err, problem.Denied) {
		p := *problem.From(target.Client.Explain(kerr.TopicAuthorizationFailed, kafka.OnTopic("Read", topic)))
		p.Err = errOffsetsHidden
		return nil, &p
	}
	records, err := flow.ReadMM2Offsets(ctx, target, topic)
	if errors.Is(err, logs.ErrShortRead) {
		err = &problem.Problem{
			Kind:   problem.Takeover,
			Cause:  fmt.Sprintf("MirrorMaker 2 left a transaction open in topic %s, so its position is not settled", topic),
			Remedy: "wait until the broker ends it, which takes transaction.timeout.ms: a minute by default",
		}
	}
	return records, err
}

// errMM2Runs marks the problem that MirrorMaker 2's group has members.
var errMM2Runs = errors.New("MirrorMaker 2 is running")

// requireMM2Stopped fails while MirrorMaker 2's group has members.
func (h Handover) requireMM2Stopped(ctx context.Context) error {
	if members, err := h.Flow.To.Admin.CountMembers(ctx, h.Flow.MM2.Group); err != nil || members == 0 {
		return err
	}
	return &problem.Problem{
		Kind:  problem.Takeover,
		Cause: fmt.Sprintf("MirrorMaker 2 is running: its group %s on %s has members", h.Flow.MM2.Group, h.Flow.Target),
		Remedy: fmt.Sprintf("stop it with SIGTERM; if it has to go on with other flows, restart it with %[1]s.enabled=false and %[1]s.emit.heartbeats.enabled=false",
			h.Flow.Name()),
		Err: errMM2Runs,
	}
}
