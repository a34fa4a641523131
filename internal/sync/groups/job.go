package groups

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// The names under which the job reports problems.
const (
	checkpointsJob = "checkpoints"
	syncJob        = "group sync"
)

// walkBytes is what one round may read again of the logs for offsets that are still moving. Beyond that
// they round down to the journal's points, which are a few seconds apart.
const walkBytes = 4 << 20

// Job writes a flow's checkpoints and syncs its groups. One worker of the flow runs it.
type Job struct {
	flow     *flow.Flow
	problems *problem.Log
	snapshot atomic.Pointer[Snapshot]
}

// NewJob returns a Job.
func NewJob(f *flow.Flow, problems *problem.Log) *Job {
	return &Job{flow: f, problems: problems}
}

// Snapshot returns how the groups stood after the latest round. It is nil unless the job is running.
func (j *Job) Snapshot() *Snapshot { return j.snapshot.Load() }

// Run does rounds until ctx ends. It may be called again for another term as the leader.
func (j *Job) Run(ctx context.Context) {
	if !j.flow.EmitCheckpoints.Enabled {
		return
	}
	t := term{Job: j, surveyor: NewSurveyor(j.flow)}
	defer t.surveyor.Close()
	defer j.snapshot.Store(nil)
	defer j.problems.Forget(checkpointsJob, syncJob)

	interval := j.flow.EmitCheckpoints.Interval
	if j.flow.SyncGroupOffsets.Enabled {
		interval = min(interval, j.flow.SyncGroupOffsets.Interval)
	}
	for retry := firstRetry; ; {
		began := time.Now()
		err := t.round(ctx)
		if ctx.Err() != nil {
			return
		}
		// A topic that was just created, or a leader that has just moved, is no news.
		if retry > firstRetry || !kerr.IsRetriable(err) {
			j.problems.Report(checkpointsJob, err)
		}
		pause := max(interval-time.Since(began), interval/10)
		if err != nil || t.waiting {
			pause, retry = min(pause, retry), min(2*retry, max(interval, 2*firstRetry))
		} else {
			retry = firstRetry
		}
		if !wait.For(ctx, pause) {
			return
		}
	}
}

// firstRetry is the wait after a round that left something undone. It doubles up to the interval.
const firstRetry = time.Second

// term is what a leader keeps from one round to the next.
type term struct {
	*Job
	surveyor *Surveyor
	budget   translate.Budget

	hasTopic bool
	known    []string // the groups that the last look for new ones found; nil before the first
	looked   time.Time
	synced   time.Time
	waiting  bool // some partition has not been copied yet
	latest   Snapshot
}

func (t *term) round(ctx context.Context) error {
	err := t.checkpointAndSync(ctx)
	if err != nil && t.latest.Observed.IsZero() {
		// A leader that cannot reach the source still knows what a failover would use.
		if stored, err := Stored(ctx, t.flow); err == nil {
			t.latest = *stored
		}
	}
	snapshot := t.latest
	if err != nil {
		snapshot = snapshot.failing(err)
	}
	t.snapshot.Store(&snapshot)
	if err != nil {
		return err
	}
	for _, group := range snapshot.Groups {
		if group.cause != nil {
			return group.cause
		}
	}
	return nil
}

func (t *term) checkpointAndSync(ctx context.Context) error {
	f := t.flow
	if !t.hasTopic {
		if _, err := f.To.Admin.EnsureTopic(ctx, flow.CheckpointsSpec(f.Flow)); err != nil {
			return err
		}
	}
	survey, err := t.survey(ctx)
	if err != nil {
		return err
	}
	_, t.hasTopic = survey.Stored.topic.ID()

	syncDue := isDue(f.SyncGroupOffsets, t.synced)
	changed, commits := survey.Decide(placement.Round{Stored: survey.Stored.Checkpoints, At: survey.At, LastAt: observedAt(f), SyncGroups: syncDue})
	facts := t.factsOf(ctx, survey)
	// The gaps go first, so that a group which has its checkpoints is never on record as lacking them.
	if err := cmp.Or(RememberGaps(ctx, f, journal.GroupGaps, readiness.Facts{Groups: facts}), rememberConfigs(ctx, f, survey)); err != nil {
		return err
	}
	if err := survey.Stored.write(ctx, changed); err != nil {
		return err
	}
	if len(changed) > 0 {
		t.latest.Checkpointed, t.latest.CheckpointLatencyMS = time.Now(), time.Since(survey.At).Milliseconds()
	}
	if len(survey.Standings) > 0 {
		if err := f.Journal.Append(ctx, journal.GroupsObserved{At: survey.At.UnixMilli()}); err != nil {
			return err
		}
	}
	var refused map[string]error
	if syncDue {
		t.synced, refused = survey.At, t.commit(ctx, survey, commits)
	}
	t.latest = t.latest.after(survey, facts, f.Flow, refused, observedAt(f))
	t.waiting = slices.ContainsFunc(t.latest.Groups, func(g Group) bool { return g.State == Waiting && g.Facts.App == nil })
	return nil
}

// steadyCommits is how recent a group's last changes all are if it commits at least once a round.
const steadyCommits = 15 * time.Second

// factsOf adds to a survey's facts what earlier rounds have seen.
func (t *term) factsOf(ctx context.Context, survey *Survey) []readiness.Group {
	facts := survey.Facts()
	for i, standing := range survey.Standings {
		var checkpoints []placement.Checkpoint
		for _, p := range standing.Placements {
			checkpoints = append(checkpoints, p.Checkpoint)
		}
		changes := LatestChanges(checkpoints)
		facts[i].Commits = readiness.Due(changes, survey.At)
		if facts[i].Commits == nil && len(changes) > 2 && survey.At.Sub(changes[0]) < steadyCommits {
			facts[i].Commits = &readiness.Activity{}
		}
	}
	NoteUnsupported(ctx, t.flow, facts, survey.Shares)
	return facts
}

// isDue allows for rounds that come a little early.
func isDue(job config.Job, last time.Time) bool {
	return job.Enabled && time.Since(last) >= job.Interval*9/10
}

// survey keeps to the known groups, unless it is time to look for new ones.
func (t *term) survey(ctx context.Context) (*Survey, error) {
	t.budget.Refill(walkBytes)
	scope := Scope{Groups: t.known, Budget: &t.budget}
	if isDue(t.flow.RefreshGroups, t.looked) {
		scope.Groups = nil
	}
	survey, err := t.surveyor.Survey(ctx, scope)
	if err == nil && scope.Groups == nil && survey.Partial == nil {
		t.known, t.looked = survey.Names(), survey.At
	}
	return survey, err
}

func (t *term) commit(ctx context.Context, survey *Survey, commits map[string][]placement.Checkpoint) map[string]error {
	offsets := map[string][]kadm.Offset{}
	for group, checkpoints := range commits {
		for _, c := range checkpoints {
			offsets[group] = append(offsets[group], kadm.Offset{Topic: c.Topic, Partition: c.Partition, At: c.Downstream, Metadata: c.Metadata})
		}
	}
	refused := t.flow.To.Admin.CommitForIdle(ctx, offsets)
	for _, standing := range survey.Standings {
		if len(commits[standing.Name]) == 0 || refused[standing.Name] != nil {
			continue
		}
		for _, p := range standing.Placements {
			p.Current = max(p.Current, p.Downstream)
		}
	}
	var failure error
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		if !errors.Is(refused[name], kafka.ErrGroupActive) {
			failure = cmp.Or(failure, refused[name])
		}
	}
	if ctx.Err() == nil {
		t.problems.Report(syncJob, failure)
	}
	return refused
}
