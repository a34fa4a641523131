// Package outlook is the leader's watch over a move: beforehand it finds what the target lacks for one, and
// afterwards it notices writes on the side that was left, and the move back.
package outlook

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/grants"
)

const (
	accessJob = "application access"
	movesJob  = "moves"
	writesJob = "writes after a move"

	interval = 5 * time.Second
	// idleInterval is between comparisons of access that find none to compare: brokers log each denial.
	idleInterval = time.Minute
	// grace is how long a look may fail unreported. Other jobs tell of a cluster that is down.
	grace = 15 * time.Second
	// pausePerPartition keeps the look for transactions on many partitions from costing much.
	pausePerPartition = 3 * time.Millisecond
)

// Job keeps the watch. One worker of the flow runs it.
type Job struct {
	flow     *flow.Flow
	problems *problem.Log
	stalled  atomic.Pointer[[]readiness.Topic]
}

// NewJob returns a Job.
func NewJob(f *flow.Flow, problems *problem.Log) *Job { return &Job{flow: f, problems: problems} }

// Stalled returns the topics on whose copies a transaction does not end.
func (j *Job) Stalled() []readiness.Topic {
	if topics := j.stalled.Load(); topics != nil {
		return *topics
	}
	return nil
}

// Run works until ctx ends. mirrors returns nil while the source's topics are not known.
func (j *Job) Run(ctx context.Context, mirrors func() []flow.Mirror) {
	defer j.problems.Forget(accessJob, movesJob, writesJob)
	defer j.stalled.Store(nil)
	defer parallel.Start(ctx,
		func(ctx context.Context) { j.watchAccess(ctx, mirrors) },
		func(ctx context.Context) { j.watchTransactions(ctx, mirrors) },
	)()
	intoSource := j.flow.Neighbours(j.flow.From.Logs)
	defer intoSource.Close()
	wait.Repeat(ctx, nil, func() time.Duration {
		j.report(ctx, movesJob, j.watchMoves(ctx, intoSource))
		return interval
	})
}

func (j *Job) report(ctx context.Context, job string, err error) {
	if ctx.Err() == nil {
		j.problems.ReportAfter(grace, job, err)
	}
}

func (j *Job) watchAccess(ctx context.Context, mirrors func() []flow.Mirror) {
	comparer := grants.Comparer{Flow: j.flow}
	var earlier grants.Report
	wait.Repeat(ctx, nil, func() time.Duration {
		copied := mirrors()
		if copied == nil {
			return interval / 20
		}
		report, err := comparer.Compare(ctx, copied)
		if err == nil {
			err = grants.RememberShortfalls(ctx, j.flow, report)
		}
		if err == nil {
			err = grants.Narrow(ctx, j.flow, earlier, report)
		}
		j.report(ctx, accessJob, err)
		earlier = report
		if err == nil && (!report.Enforced && len(report.Logins) == 0 || report.Unknown != nil) {
			return idleInterval
		}
		return j.flow.SyncTopicACLs.Interval
	})
}

// watchTransactions looks at the copies that others may write to.
func (j *Job) watchTransactions(ctx context.Context, mirrors func() []flow.Mirror) {
	var transactions Transactions
	wait.Repeat(ctx, nil, func() time.Duration {
		var topics []readiness.Topic
		partitions := 0
		for _, m := range mirrors() {
			if !j.flow.IsPrefixed(m.Name, m.Target) {
				topics, partitions = append(topics, readiness.Topic{Name: m.Name, Target: m.Target}), partitions+int(m.Partitions)
			}
		}
		transactions.Look(ctx, j.flow.To.Logs, topics, false)
		j.stalled.Store(new(slices.DeleteFunc(topics, func(t readiness.Topic) bool { return t.TargetTransaction == nil })))
		return interval + time.Duration(partitions)*pausePerPartition
	})
}
