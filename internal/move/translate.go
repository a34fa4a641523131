package move

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/offsetfile"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Translation is one position on both sides of a lane.
type Translation struct {
	SourceTopic  string          `json:"source_topic"`
	TargetTopic  string          `json:"target_topic"`
	Partition    int32           `json:"partition"`
	SourceOffset int64           `json:"source_offset"`
	TargetOffset int64           `json:"target_offset"`
	Offset       int64           `json:"offset"` // the one of the two that was asked for
	Exact        bool            `json:"exact"`
	Doubt        translate.Doubt `json:"doubt,omitempty"`
	// PassesDirect says that records which were written straight to the target lie before the answer.
	PassesDirect bool `json:"passes_direct,omitempty"`
}

// lanes finds the lanes of source partitions, with the source or without it.
type lanes struct {
	*Mover
	around    *groups.Map         // nil without the source
	originals map[string][]string // by target topic
}

// Translate turns source offsets into target offsets, or the reverse. In reverse a topic may have either of its
// names. A negative offset stands for an end of the log, and stays as it is. Without the source the answers are
// as exact as the journal allows, and gone says why it could not be asked.
func (mover *Mover) Translate(ctx context.Context, positions []offsetfile.Position, reverse bool) (answers []Translation, gone, err error) {
	gone = mover.sourceGone(ctx)
	answers, err = onceSettled(ctx, func() ([]Translation, error) {
		l, err := mover.findLanes(ctx, gone == nil)
		if err != nil {
			return nil, err
		}
		return l.translateAll(ctx, positions, reverse)
	})
	return answers, gone, err
}

func (mover *Mover) findLanes(ctx context.Context, withSource bool) (l lanes, err error) {
	l = lanes{Mover: mover, originals: map[string][]string{}}
	if withSource {
		l.around, err = mover.surveyor.Map(ctx)
	}
	mover.flow.Journal.View(func(state *journal.State) {
		for topic, target := range state.CopiedNames {
			if !slices.Contains(l.originals[target], topic) {
				l.originals[target] = append(l.originals[target], topic)
			}
		}
	})
	return l, err
}

func (l lanes) translateAll(ctx context.Context, positions []offsetfile.Position, reverse bool) ([]Translation, error) {
	places := map[placement.Partition][]int{}
	for i, p := range positions {
		if originals := l.originals[p.Topic]; reverse && len(originals) == 1 {
			p.Topic = originals[0]
		}
		partition := placement.Partition{Topic: p.Topic, Index: p.Partition}
		places[partition] = append(places[partition], i)
	}
	answers := make([]Translation, len(positions))
	return answers, parallel.Try(ctx, slices.Collect(maps.Keys(places)), groups.PartitionsAtOnce, func(ctx context.Context, _ int, partition placement.Partition) error {
		id, lane, err := l.find(ctx, partition)
		for _, i := range places[partition] {
			if err == nil {
				answers[i], err = l.translate(ctx, id, lane, positions[i].Offset, reverse)
			}
		}
		return err
	})
}

func (l lanes) find(ctx context.Context, source placement.Partition) (journal.Lane, *translate.Lane, error) {
	if l.around != nil {
		return l.around.Lane(ctx, source)
	}
	return groups.LaneWithoutSource(ctx, l.flow, source)
}

func (l lanes) translate(ctx context.Context, id journal.Lane, lane *translate.Lane, offset int64, reverse bool) (result Translation, err error) {
	result = Translation{SourceTopic: id.Topic, TargetTopic: id.Target, Partition: id.Partition, SourceOffset: offset, TargetOffset: offset, Offset: offset, Exact: true}
	if offset < 0 {
		return result, nil
	}
	from, topic, ask, unknown := l.flow.From, id.Topic, lane.Forward, &result.TargetOffset
	if reverse {
		from, topic, ask, unknown = l.flow.To, id.Target, lane.Backward, &result.SourceOffset
	}
	var start int64
	if reverse || l.around != nil {
		if start, err = requireOffset(ctx, from.Logs, topic, id.Partition, offset); err != nil {
			return result, err
		}
	}
	answer, err := ask(ctx, offset)
	if err != nil {
		return result, err
	}
	if !reverse {
		if lane.NeverCopied(offset) && offset < start {
			answer.Doubt = translate.Expired
		} else if lane.NeverCopied(offset) {
			answer.Doubt = translate.NeverCopied
		}
		result.PassesDirect, err = lane.PassesDirect(ctx, answer.Offset)
	}
	*unknown, result.Offset, result.Exact, result.Doubt = answer.Offset, answer.Offset, answer.Exact(), answer.Doubt
	return result, err
}

// requireOffset returns a log's start, and fails if the log has not reached an offset.
func requireOffset(ctx context.Context, cluster *logs.Cluster, topic string, index int32, offset int64) (start int64, err error) {
	partition, err := cluster.Partition(ctx, topic, index)
	if err != nil {
		return 0, err
	}
	bounds, err := partition.Bounds(ctx)
	if err == nil && offset > bounds.End {
		err = &problem.Problem{
			Kind:   problem.Topic,
			Cause:  fmt.Sprintf("partition %d of %s on %s ends at offset %d, before %d", index, topic, cluster.Client.Alias, bounds.End, offset),
			Remedy: "check the offset, and whether --reverse is meant",
		}
	}
	return bounds.Start, err
}
