// Package catalog discovers a source's topics, and keeps the target in step with them: topics,
// partitions, configs and ACLs. It also writes the heartbeats and the list of what a flow copies.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

const (
	lookInterval = 5 * time.Second // between looks at the target
	retryPause   = time.Second
	never        = time.Duration(math.MaxInt64)
)

// Catalog does the jobs of a flow's leader that concern topics.
type Catalog struct {
	flow           *flow.Flow
	source, target *kafka.Client // the admins
	problems       *problem.Log
	log            *slog.Logger

	mu      sync.Mutex
	blocked failures // by source topic
	wide    []readiness.Topic
}

// New returns a Catalog. It does nothing until Run.
func New(f *flow.Flow, problems *problem.Log) *Catalog {
	return &Catalog{flow: f, source: f.From.Admin, target: f.To.Admin, problems: problems, log: f.Log}
}

// Run works until ctx ends, and may be called again after that. mirrors returns nil while the source's
// topics are not known, and an empty slice if none is copied. It is called from several goroutines.
func (c *Catalog) Run(ctx context.Context, mirrors func() []flow.Mirror, changed <-chan struct{}) {
	var jobs sync.WaitGroup
	defer jobs.Wait()

	// Each job has a loop of its own, so that one that waits for a cluster holds up no other.
	forKeeper, forMetaWriter := make(chan struct{}, 1), make(chan struct{}, 1)
	jobs.Go(func() { c.keepTopics(ctx, mirrors, forKeeper) })
	jobs.Go(func() { c.announce(ctx, mirrors, forMetaWriter) })
	jobs.Go(func() { c.keepStorage(ctx) })
	forACLs := make(chan struct{}, 1)
	if c.flow.SyncTopicACLs.Enabled {
		jobs.Go(func() { c.keepACLs(ctx, mirrors, forACLs) })
	}
	if c.flow.EmitHeartbeats.Enabled {
		jobs.Go(func() { c.beat(ctx) })
		jobs.Go(func() { c.standIn(ctx, mirrors) })
	}
	for {
		select {
		case <-changed:
			wait.Signal(forKeeper)
			wait.Signal(forACLs)
			wait.Signal(forMetaWriter)
		case <-ctx.Done():
			return
		}
	}
}

// Problem says why the copy of a source topic cannot be created or grown. Only the leader knows.
func (c *Catalog) Problem(sourceTopic string) *problem.Problem {
	c.mu.Lock()
	defer c.mu.Unlock()
	return problem.From(c.blocked[sourceTopic])
}

func (c *Catalog) setBlocked(blocked failures) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocked = blocked
}

// report notes the outcome of a job, unless the job was cut short.
func (c *Catalog) report(ctx context.Context, job string, err error) {
	if ctx.Err() == nil {
		c.problems.Report(job, err)
	}
}

// summary is the failure of the first topic by name, with a count of the others.
func (f failures) summary() error {
	if len(f) == 0 {
		return nil
	}
	first := *problem.From(f[slices.Min(slices.Collect(maps.Keys(f)))])
	if len(f) > 1 {
		first.Cause += fmt.Sprintf(" (%d topics fail in all)", len(f))
	}
	return &first
}
