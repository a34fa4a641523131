package schemas

import (
	"context"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

const (
	settingsJob = "schema configs"
	// settingsPerPass keeps an idle flow's requests from growing with its subjects.
	settingsPerPass = 10
)

// Lead is the leader's job. It copies what no record has called for, such as deletes and configs, and puts by how
// the registries stand.
func (s *Syncer) Lead(ctx context.Context) {
	defer s.problems.Forget(settingsJob)
	next := 0
	wait.Repeat(ctx, nil, func() time.Duration {
		if s.pass(ctx, false) == nil {
			all := s.known.Load().plan.Subjects
			if next >= len(all) {
				next = 0
			}
			some := all[next:min(next+settingsPerPass, len(all))]
			err := s.pair.keepSettings(ctx, some)
			if next += len(some); ctx.Err() == nil {
				s.problems.Report(settingsJob, err)
			}
		}
		_ = s.remember(ctx) // a journal that takes no write is reported already
		return interval
	})
}

func (s *Syncer) remember(ctx context.Context) error {
	f, known, down := s.pair.flow, s.known.Load(), s.down.Load()
	if known.topics == nil && down == nil {
		return nil
	}
	findings := known.outlook.findings
	if down != nil {
		findings = append(slices.Clip(findings), downFinding(down))
	}
	if err := groups.RememberFindings(ctx, f, journal.SchemaGaps, findings); err != nil || known.topics == nil {
		return err
	}
	if store.Get(f.Journal, func(state *journal.State) bool {
		counts, ok := state.SchemaCounts()
		return ok && counts == known.outlook.counts
	}) {
		return nil
	}
	return f.Journal.Append(ctx, known.outlook.counts)
}

// Recall returns what a leader last found to stand against a move, for a flow that copies schemas.
func Recall(state *journal.State) []readiness.Finding {
	findings, ok := groups.RecallGaps(state, journal.SchemaGaps)
	if !ok {
		return []readiness.Finding{{Kind: readiness.Schemas, Cause: "no worker has compared the schema registries yet", Remedy: "run the flow; 'kferry schemas' compares them"}}
	}
	return findings
}
