package move

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/grants"
	"github.com/kferry/kferry/internal/sync/groups"
	"github.com/kferry/kferry/internal/sync/outlook"
)

const (
	// autoCommitSilence outlasts a consumer's default auto.commit.interval.ms.
	autoCommitSilence = 6 * time.Second
	// rhythmOffsets is how much of each partition's end is read to find its producers' rhythm.
	rhythmOffsets = 1000
)

// watch is what a switchover learns only by looking again: whether clients have stopped.
type watch struct {
	SwitchoverOptions
	looks       int
	began       time.Time // of the quiet period
	fenced      bool
	listenUntil time.Time // as of the present look

	copied    map[placement.Partition]int64 // the target offset after each lane's last copy
	firstEnds map[placement.Partition]int64 // of the source
	written   map[string]time.Time          // when each topic was last seen to take a record
	writes    map[string][]time.Time        // its latest ones, in order
	commits   map[string]commitsSeen

	transactions outlook.Transactions
	comparer     grants.Comparer
	access       grants.Report
	compared     time.Time
}

// commitsSeen is a group's offsets on the source, and since when it has had them.
type commitsSeen struct {
	offsets map[placement.Key]int64
	active  bool
	since   time.Time
	changed bool // they were seen to, while it had no members
}

func newWatch(options SwitchoverOptions) *watch {
	return &watch{
		SwitchoverOptions: options, began: time.Now(), copied: map[placement.Partition]int64{}, firstEnds: map[placement.Partition]int64{},
		written: map[string]time.Time{}, writes: map[string][]time.Time{}, commits: map[string]commitsSeen{},
	}
}

func (w *watch) beginLook() {
	w.listenUntil = time.Time{}
	if w.looks == 0 {
		w.began = time.Now()
	}
}

// restartFenced begins the quiet period anew. No rhythm matters from now on, since its next write is refused.
func (w *watch) restartFenced() { w.fenced, w.began = true, time.Now() }

func (w *watch) listen(until time.Time) {
	if until.After(w.listenUntil) {
		w.listenUntil = until
	}
}

// isListening reports whether some client has not been watched for long enough to be sure that it has stopped.
func (w *watch) isListening() bool { return time.Now().Before(w.listenUntil) }

// seeLane goes by the copies and not by the source's end offsets, which the flow the other way moves too.
func (w *watch) seeLane(now time.Time, d drain) (keepsUp bool) {
	partition := placement.Partition{Topic: d.Topic, Index: d.Partition}
	before, known := w.copied[partition]
	if known && before != d.tip.Target || !known && w.looks > 0 {
		w.written[d.Topic], w.writes[d.Topic] = now, append(w.writes[d.Topic], now)
	}
	if !known {
		w.firstEnds[partition] = d.end
	}
	w.copied[partition] = d.tip.Target
	return d.Records == 0 || known && d.tip.Source >= w.firstEnds[partition]
}

// producersOf returns nil unless a topic is known to have producers that have not stopped.
func (w *watch) producersOf(now time.Time, topic string) *readiness.Activity {
	w.listen(w.began.Add(w.Quiet))
	var due *readiness.Activity
	if !w.QuietIsSet && !w.fenced {
		due = readiness.Due(w.writes[topic], now)
	}
	seen, wasSeen := w.written[topic]
	switch {
	case due != nil:
		due.Expected = !wasSeen
		return due
	case now.Sub(seen) < w.Quiet:
		return &readiness.Activity{}
	}
	return nil
}

// seeCommits returns nil unless a group with no members is known to have a consumer that goes on committing.
func (w *watch) seeCommits(standing placement.Standing, survey *groups.Survey) *readiness.Activity {
	now, seen := time.Now(), commitsSeen{offsets: map[placement.Key]int64{}, active: standing.ActiveOnSource}
	var stored []placement.Checkpoint
	for _, p := range standing.Placements {
		if p.Echoed {
			continue
		}
		c, ok := survey.Stored.Checkpoints[p.Key()]
		seen.offsets[p.Key()], stored = p.Upstream, append(stored, c)
		// A checkpoint shows since when the offset has been the same.
		if !ok || c.Upstream != p.Upstream || c.Written.After(now) {
			c.Written = now
		}
		if c.Written.After(seen.since) {
			seen.since = c.Written
		}
	}
	if before, known := w.commits[standing.Name]; known && maps.Equal(before.offsets, seen.offsets) {
		seen.since, seen.changed = before.since, before.changed
	} else if known {
		seen.since, seen.changed = now, !before.active && !seen.active
	}
	w.commits[standing.Name] = seen
	if seen.active {
		return nil
	}
	changes, silence := groups.LatestChanges(stored), w.Quiet
	var due *readiness.Activity
	if !w.QuietIsSet {
		due, silence = readiness.Due(changes, now), max(silence, readiness.Silence(readiness.Rhythm(changes)))
		if survey.Listed[standing.Name].Simple {
			silence = max(silence, autoCommitSilence)
		}
	}
	if seen.changed && now.Sub(seen.since) < silence {
		return &readiness.Activity{Every: readiness.Rhythm(changes)}
	}
	if due == nil {
		w.listen(seen.since.Add(silence))
	}
	return due
}

// learnRhythms reads the latest writes of the partitions that have had any lately. What cannot be read has no rhythm.
func (w *watch) learnRhythms(ctx context.Context, partitions []*logs.Partition, echoes []int64) {
	now := time.Now()
	found := make([][]logs.Write, len(partitions))
	parallel.Each(partitions, groups.PartitionsAtOnce, func(i int, p *logs.Partition) {
		if from, err := p.OffsetAt(ctx, now.Add(-4*readiness.LongestRhythm)); err == nil && from >= 0 {
			found[i], _, _ = p.LatestWrites(ctx, from, rhythmOffsets, echoes)
		}
	})
	for i, p := range partitions {
		for _, write := range found[i] {
			if !write.At.After(now) {
				w.writes[p.Topic] = append(w.writes[p.Topic], write.At)
			}
		}
	}
	for _, times := range w.writes {
		slices.SortFunc(times, time.Time.Compare)
	}
}
