// Package verify compares a flow's source and target, record by record, through the journal's map of
// offsets. It only reads, and works while the flow runs.
package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/sync/schemas"
)

const (
	// lanesAtOnce bounds memory: each lane holds one fetch and one opened batch of each side.
	lanesAtOnce = 16
	// questionsAtOnce is for requests that carry no records, and that the brokers get together.
	questionsAtOnce = 512
)

// Options narrow a run, and follow it.
type Options struct {
	Topics []string // by source name; empty means all that the flows copy or have copied
	// Progress, if set, is told how many source offsets have been looked at. Calls do not overlap.
	Progress func(done, total int64)
}

// Run opens the flows, which are the caller's to close, and compares them.
// What is wrong with a single lane is in the report, not the error.
func Run(ctx context.Context, flows []*flow.Flow, opts Options) (Report, error) {
	var jobs []*laneJob
	report := Report{Lanes: []Lane{}}
	keyTables := semaphore.NewWeighted(keyTableBytes)
	for _, opened := range flows {
		f := &verifiedFlow{Flow: opened, keyTables: keyTables}
		err := f.open(ctx)
		if err != nil {
			return Report{}, err
		}
		onTarget := f.Neighbours(f.To.Logs)
		defer onTarget.Close()
		if f.neighbours, err = onTarget.Read(ctx, nil, f.Source); err != nil {
			return Report{}, err
		}
		more, err := f.jobs(ctx, opts.Topics)
		if err != nil {
			return Report{}, err
		}
		if err := f.readRetention(ctx, more); err != nil {
			return Report{}, err
		}
		jobs = append(jobs, more...)
	}
	for _, topic := range opts.Topics {
		if !slices.ContainsFunc(jobs, func(j *laneJob) bool { return j.lane.Topic == topic }) {
			return Report{}, &problem.Problem{
				Kind:   problem.Topic,
				Cause:  fmt.Sprintf("no topic %q is copied, or has been", topic),
				Remedy: "give the name that it has on the source; 'kferry check' lists them",
			}
		}
	}

	meter := &meter{report: opts.Progress}
	parallel.Each(jobs, questionsAtOnce, func(_ int, j *laneJob) { j.measure(ctx, meter) })
	parallel.Each(jobs, lanesAtOnce, func(_ int, j *laneJob) { j.run(ctx, meter) })
	for _, j := range jobs {
		report.add(j.result)
	}
	for _, f := range flows {
		if err := report.addSchemas(ctx, f, opts.Topics); err != nil {
			return Report{}, err
		}
	}
	return report, ctx.Err()
}

// addSchemas counts each subject that lacks a version as a difference, since a record may need that.
func (r *Report) addSchemas(ctx context.Context, f *flow.Flow, topics []string) error {
	if !f.Schemas.Enabled {
		return nil
	}
	compared, err := schemas.Compare(ctx, f, schemas.Versions)
	compared.Copies = slices.DeleteFunc(compared.Copies, func(c schemas.Copy) bool {
		return len(c.Lacking) == 0 || len(topics) > 0 && c.Topic != "" && !slices.Contains(topics, c.Topic)
	})
	compared.OK = len(compared.Copies) == 0
	r.Schemas, r.Differences = append(r.Schemas, compared), r.Differences+len(compared.Copies)
	return err
}

type meter struct {
	report      func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

func (m *meter) add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total = m.done+done, m.total+total
	if m.report != nil && done > 0 {
		m.report(m.done, m.total)
	}
}
