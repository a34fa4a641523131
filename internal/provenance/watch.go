package provenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/problem"
)

const (
	surveyInterval = 2 * time.Second
	// patience is well over the time between two points of a lane that moves.
	patience = 30 * time.Second
)

// Run keeps up with the flows around this one until ctx ends, and reports records that this flow leaves
// to another which is not delivering them.
func (t *Tracker) Run(ctx context.Context) {
	watch := watch{lateStarts: map[string]bool{}}
	ticker := time.NewTicker(surveyInterval)
	defer ticker.Stop()
	for checked := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Where the source has no journal there is no hurry: a new flow's first batch brings a survey.
		if s := t.latest.Load(); (s == nil || len(s.upstream) == 0) && time.Since(checked) < patience {
			continue
		}
		// Lanes report a failed survey, if it holds them up.
		if s, err := t.surveys.Do(ctx, struct{}{}); err == nil && time.Since(checked) >= patience {
			checked = time.Now()
			notices, stalled := watch.look(s)
			t.Problems.Report("provenance", stalled)
			for _, notice := range notices {
				t.Log.Warn("some records are left to a flow that started after them", "cause", notice)
			}
		}
	}
}

// watch compares each flow whose copies are dropped with the one that is trusted to deliver them.
type watch struct {
	behind     map[watchedLane]int64 // where the trusted flow stood at the last look, if it was behind
	lateStarts map[string]bool
}

type watchedLane struct {
	alias string
	lane  journal.Lane
}

// look returns a trusted flow that was behind at the last look and has not moved, and notices, each
// given once, of those that started past records which were dropped.
func (w *watch) look(s *survey) (notices []string, stalled error) {
	before := w.behind
	w.behind = map[watchedLane]int64{}
	for _, topic := range slices.Sorted(maps.Keys(s.verdicts)) {
		v := s.verdicts[topic]
		for _, h := range v.handovers {
			name := h.direct.Alias + "->" + s.flow.Target
			for _, lane := range h.writer.lanes[topic] {
				wrote, direct := progressOf(h.writer, lane), h.directProgress(lane, v.target)
				if key := name + " " + topic; direct.fresh && direct.start > wrote.start && wrote.next > wrote.start && !w.lateStarts[key] {
					w.lateStarts[key] = true
					notices = append(notices, fmt.Sprintf("%s began partition %d of topic %s at offset %d, so the records from offset %d up to there reached %s and do not reach %s",
						name, lane.Partition, lane.Topic, direct.start, wrote.start, s.flow.Source, s.flow.Target))
				}
				if wrote.next <= max(direct.next, wrote.start) {
					continue
				}
				key := watchedLane{h.direct.Alias, lane}
				w.behind[key] = direct.next
				if at, was := before[key]; was && at == direct.next && stalled == nil {
					stalled = &problem.Problem{
						Kind:   problem.Config,
						Cause:  fmt.Sprintf("the records of topic %s that began on %s are left to %s, which is not copying them", lane.Topic, h.direct.Alias, name),
						Remedy: fmt.Sprintf("get %s copying again, and nothing is lost; or %s", name, s.release(h.direct)),
					}
				}
			}
		}
	}
	return notices, stalled
}

// progress is the stretch of source offsets that a lane has been through.
type progress struct {
	start, next int64
	fresh       bool // nothing before start was ever copied
}

func progressOf(n *neighbour, lane journal.Lane) progress {
	history := n.history(lane)
	if len(history.Chains) == 0 {
		return progress{}
	}
	first := history.Chains[0]
	return progress{start: first.Start, next: history.Chains[history.Current()].Furthest().Source, fresh: first.Origin == journal.OriginStart}
}

// directProgress is that of the trusted flow on the same source partition as one of the writer's lanes.
func (h handover) directProgress(wrote journal.Lane, target string) (found progress) {
	for _, lane := range h.direct.lanes[target] {
		if lane.Topic == wrote.Topic && lane.TopicID == wrote.TopicID && lane.Partition == wrote.Partition {
			found = progressOf(h.direct, lane)
		}
	}
	return found
}
