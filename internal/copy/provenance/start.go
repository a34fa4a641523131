package provenance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
)

// Start says where a new lane starts, if its source partition holds records that MirrorMaker 2 copied
// from its target. Those carry no flow's id, so it starts after the last of them. Otherwise it returns 0.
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
	if forwards := s.forwardsOf(lane); len(forwards) > 0 {
		return t.afterTakeover(ctx, forwards)
	}
	var lists config.Lists
	for _, n := range s.upstream {
		if n.cluster == s.target {
			lists = n.lists
		}
	}
	if forward := t.reverseFlow(); forward != nil {
		if route := forward.RouteTopic(lane.Target, lists); route.Copied && route.Target == lane.Topic {
			return 0, t.awaitTakeover(ctx, lane, *forward, targetUsed)
		}
	}
	if !targetUsed || s.isPrefixed(lane.Topic) {
		return 0, nil
	}
	return 0, t.awaitTakeoverElsewhere(ctx, lane)
}

// firstTakeover returns the earliest chain with which one of some lanes took over from MirrorMaker 2, or nil.
func firstTakeover(forwards []forwardLane) (first *journal.Claim) {
	for _, forward := range forwards {
		for _, claim := range forward.flow.Journal.Known(forward.Lane).Chains {
			if claim.Origin == journal.OriginMM2 && (first == nil || claim.Target < first.Target) {
				first = &claim
			}
		}
	}
	return first
}

// afterTakeover returns the offset after what MirrorMaker 2 had copied when a lane first took over from it, or 0.
func (t *Tracker) afterTakeover(ctx context.Context, forwards []forwardLane) (int64, error) {
	took := firstTakeover(forwards)
	if took == nil {
		return 0, nil
	}
	copied, err := t.findMM2Copy(ctx, took.Lane.Topic, took.Lane.Target, took.Lane.Partition, took.Start-1)
	if err != nil || copied == nil || copied.offset >= took.Target {
		return took.Target, err
	}
	if err := t.mm2Searches.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer t.mm2Searches.Release(1)
	return copied.endOfCopies(ctx, took.Target)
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
func (t *Tracker) awaitTakeover(ctx context.Context, lane journal.Lane, forward config.Flow, targetUsed bool) error {
	for _, topic := range []string{forward.MM2.OffsetsTopic, forward.MM2.ConnectorOffsetsTopic} {
		if topic == "" {
			continue
		}
		stored, err := t.imports.Do(ctx, topic)
		if errors.Is(err, kerr.TopicAuthorizationFailed) && !targetUsed {
			continue // there has been nothing to copy
		} else if err != nil {
			return err
		}
		if slices.ContainsFunc(stored[mm2Partition{lane.Target, lane.Partition}], func(p mm2Position) bool {
			return p.Connector == forward.ConnectorOf(lane.Target).Name && p.Cluster == forward.SourceAlias
		}) {
			return t.notTakenOver(lane)
		}
	}
	return nil
}

// awaitTakeoverElsewhere is awaitTakeover for a MirrorMaker 2 whose flow is not in this file. Its offsets
// name no cluster id, so the last record that it copied has to show that they are about this flow's target.
func (t *Tracker) awaitTakeoverElsewhere(ctx context.Context, lane journal.Lane) error {
	topics, err := t.offsetsTopics.Do(ctx, struct{}{})
	if err != nil {
		return err
	}
	for _, topic := range topics {
		stored, err := t.imports.Do(ctx, topic)
		if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return err
		}
		for _, position := range stored[mm2Partition{lane.Target, lane.Partition}] {
			copied, err := t.findMM2Copy(ctx, lane.Target, lane.Topic, lane.Partition, position.last)
			if err != nil {
				return err
			} else if copied != nil {
				return t.notTakenOver(lane)
			}
		}
	}
	return nil
}

func (t *Tracker) notTakenOver(lane journal.Lane) error {
	forward := t.Flow.Target + "->" + t.Flow.Source
	return &problem.Problem{
		Kind:   problem.Takeover,
		Cause:  fmt.Sprintf("MirrorMaker 2 has copied into topic %s on %s, and %s has not taken over from it yet", lane.Topic, t.Flow.Source, forward),
		Remedy: fmt.Sprintf("run %s; this lane then starts after MirrorMaker 2's copies, so that they are not sent back", forward),
	}
}

// Padded returns the end of the padding that other flows have put on a lane's source from an offset on. They
// delete it as they go, which is no loss.
func (t *Tracker) Padded(ctx context.Context, lane journal.Lane, from int64) (int64, error) {
	s, err := t.surveys.Do(ctx, struct{}{})
	if err != nil {
		return from, err
	}
	for _, n := range s.upstream {
		for _, writer := range n.lanes[lane.Topic] {
			if writer.Partition != lane.Partition || !writer.TargetID.Matches(lane.TopicID) {
				continue
			}
			for _, claim := range n.Journal.Known(writer).Chains {
				if claim.Identical && claim.Target <= from {
					from = max(from, claim.Start)
				}
			}
		}
	}
	return from, nil
}
