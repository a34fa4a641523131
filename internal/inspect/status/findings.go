package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
)

// A view lists at most so many; each lane still carries its own problem.
const (
	maxFindings      = 100
	maxFindingTopics = 5
	maxEvents        = 100

	// maxWarningsOfAKind keeps a warning for each of a thousand topics from crowding out all else.
	maxWarningsOfAKind = 20
)

// findings gathers equal problems, so that a dead cluster is said once and not for each lane.
type findings struct {
	found []*Finding
	byKey map[problemKey]*Finding
}

type problemKey struct{ cause, remedy string }

// keyOf tells problems apart by their remedies too, since one may name a lane. Where a cluster cannot be
// reached, the remedy only names whichever broker was tried last.
func keyOf(p *problem.Problem) problemKey {
	if p.Kind == problem.Unreachable || p.Kind == problem.Login {
		return problemKey{cause: p.Cause}
	}
	return problemKey{p.Cause, p.Remedy}
}

func (f *findings) add(p *problem.Problem) *Finding {
	if p == nil {
		return nil
	}
	if f.byKey == nil {
		f.byKey = map[problemKey]*Finding{}
	}
	key := keyOf(p)
	if f.byKey[key] == nil {
		f.byKey[key] = &Finding{Kind: p.Kind, Cause: p.Cause, Remedy: p.Remedy}
		f.found = append(f.found, f.byKey[key])
	}
	return f.byKey[key]
}

func (f *findings) addLane(p *problem.Problem, topic string, since time.Time) {
	finding := f.add(p)
	if finding == nil {
		return
	}
	finding.Lanes++
	if len(finding.Topics) < maxFindingTopics && !slices.Contains(finding.Topics, topic) {
		finding.Topics = append(finding.Topics, topic)
	}
	if finding.Since.IsZero() || !since.IsZero() && since.Before(finding.Since) {
		finding.Since = since
	}
}

func (f *findings) addJobs(jobs map[string]problem.Problem) {
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		if finding := f.add(new(jobs[job])); !slices.Contains(finding.Jobs, job) {
			finding.Jobs = append(finding.Jobs, job)
		}
	}
}

func (f *findings) addAll(problems []problem.Problem) {
	for i := range problems {
		f.add(&problems[i])
	}
}

// fewOfEachKind keeps the first warnings of each kind, and adds one that counts the rest.
func fewOfEachKind(warnings []problem.Problem) (kept []problem.Problem) {
	counts := map[problem.Kind]int{}
	for _, warning := range warnings {
		counts[warning.Kind]++
		if counts[warning.Kind] <= maxWarningsOfAKind {
			kept = append(kept, warning)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > maxWarningsOfAKind {
			kept = append(kept, problem.Problem{
				Kind:   kind,
				Cause:  fmt.Sprintf("only %d of %d warnings of this kind are shown", maxWarningsOfAKind, counts[kind]),
				Remedy: "the workers' logs have them all",
			})
		}
	}
	return kept
}

// list puts first what affects the most lanes.
func (f *findings) list() []Finding {
	slices.SortStableFunc(f.found, func(a, b *Finding) int { return cmp.Compare(b.Lanes, a.Lanes) })
	list := make([]Finding, min(len(f.found), maxFindings))
	for i := range list {
		list[i] = *f.found[i]
	}
	return list
}

// Records counts the gap's offsets.
func (g Gap) Records() int64 { return g.Last - g.First + 1 }

// gapsOf joins ranges that touch, whatever their reasons. The losses are in the journal's order.
func gapsOf(losses []journal.Loss) []Gap {
	gaps := []Gap{}
	var last journal.Lane
	for _, loss := range losses {
		if !loss.Reason.IsGap() || loss.Last < loss.First {
			continue
		}
		if n := len(gaps) - 1; n >= 0 && last == loss.Lane && loss.First <= gaps[n].Last+1 {
			gaps[n].Last = max(gaps[n].Last, loss.Last)
			continue
		}
		gaps, last = append(gaps, Gap{loss.Lane.Topic, loss.Lane.Partition, loss.First, loss.Last}), loss.Lane
	}
	return gaps
}

func eventsOf(losses []journal.Loss) []Event {
	newest := slices.SortedStableFunc(slices.Values(losses), func(a, b journal.Loss) int { return cmp.Compare(b.Written, a.Written) })
	events := make([]Event, min(len(newest), maxEvents))
	for i := range events {
		events[i] = lossEvent(newest[i])
	}
	return events
}

func lossEvent(loss journal.Loss) Event {
	return Event{timeOf(loss.Written), string(loss.Reason), loss.Lane.Topic, loss.Lane.Partition, describeLoss(loss)}
}

// AllEvents returns every event that a journal has, in no order.
func AllEvents(state *journal.State) (events []Event) {
	for _, loss := range state.Losses() {
		events = append(events, lossEvent(loss))
	}
	for _, r := range journal.All[journal.Repaired](state) {
		events = append(events, repairEvent(r))
	}
	return events
}

func describeLoss(loss journal.Loss) string {
	offsets := fmt.Sprintf("offsets %d to %d", loss.First, loss.Last)
	if loss.First == loss.Last {
		offsets = fmt.Sprintf("offset %d", loss.First)
	}
	switch loss.Reason {
	case journal.Deleted:
		return "the source deleted " + offsets + " before the copy got there"
	case journal.Skipped:
		return "an operator skipped " + offsets
	case journal.Refused:
		return "the target refused " + offsets + ", and errors.tolerance is all"
	case journal.Stranded:
		return "a failover stranded " + offsets + ", which could have overwritten newer records; 'kferry stranded' says what became of each"
	case journal.SourceTruncated:
		return "the source lost " + offsets + ", which the target still has"
	case journal.SourceRecreated:
		return "the source topic was re-created, and is copied from its start"
	case journal.TargetTruncated:
		return "the target lost its copy of " + offsets + ", and gets it again"
	case journal.TargetRecreated:
		return "the target topic was re-created, and is filled from the start"
	case journal.Duplicated:
		return "the target holds a second copy of some records at its " + offsets
	case journal.PossiblyDuplicated:
		return "a log changed under the copies at the target's " + offsets + ", so some may be copied again"
	}
	return string(loss.Reason) + ": " + offsets
}
