package groups

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// maxGaps and maxNamesInGap keep a record of gaps well under a broker's limit.
const (
	maxGaps       = 200
	maxNamesInGap = 20
)

// RememberGaps puts by, for a failover, the gaps among some facts.
func RememberGaps(ctx context.Context, f *flow.Flow, part journal.GapsPart, facts readiness.Facts) error {
	facts.Source, facts.Target, facts.Flags, facts.Move = f.Source, f.Target, f.Flags(), readiness.Failover
	return RememberFindings(ctx, f, part, slices.DeleteFunc(readiness.Judge(facts).Findings, func(found readiness.Finding) bool { return found.Level != readiness.Gap }))
}

// RememberFindings puts by the first of some findings, unless the journal has them.
func RememberFindings(ctx context.Context, f *flow.Flow, part journal.GapsPart, findings []readiness.Finding) error {
	record := journal.Gaps{Part: part, Gaps: []journal.Gap{}}
	some := func(names []string) []string { return append([]string(nil), names[:min(len(names), maxNamesInGap)]...) }
	for _, found := range findings {
		if len(record.Gaps) < maxGaps {
			record.Gaps = append(record.Gaps, journal.Gap{
				Kind: string(found.Kind), Subject: found.Subject, Cause: found.Cause, Remedy: found.Remedy, Groups: some(found.Groups), Topics: some(found.Topics),
			})
		}
	}
	if store.Get(f.Journal, func(state *journal.State) bool {
		stored, ok := state.Gaps(part)
		return ok && reflect.DeepEqual(stored, record.Gaps)
	}) {
		return nil
	}
	return f.Journal.Append(ctx, record)
}

// RecallGaps returns the gaps that a leader has put by. It is not ok if none has looked.
func RecallGaps(state *journal.State, part journal.GapsPart) (findings []readiness.Finding, ok bool) {
	gaps, ok := state.Gaps(part)
	for _, g := range gaps {
		findings = append(findings, readiness.Finding{Kind: readiness.Kind(g.Kind), Subject: g.Subject, Cause: g.Cause, Remedy: g.Remedy, Groups: g.Groups, Topics: g.Topics})
	}
	return findings, ok
}

// rememberConfigs puts by the configs of the share groups, which say where they start without an offset.
func rememberConfigs(ctx context.Context, f *flow.Flow, survey *Survey) error {
	var changed []journal.Record
	names := slices.DeleteFunc(survey.Names(), func(name string) bool { return !survey.Shares[name] })
	f.From.Admin.GroupConfigs(ctx, names, func(group string, values map[string]string, err error) {
		stored := store.Get(f.Journal, func(state *journal.State) map[string]string { return state.GroupConfigs(group) })
		if err == nil && !maps.Equal(values, stored) {
			changed = append(changed, journal.GroupConfigs{Group: group, Values: values})
		}
	})
	return f.Journal.Append(ctx, changed...)
}
