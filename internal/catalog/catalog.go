// Package catalog discovers a source's topics, and keeps the target in step with them: topics,
// partitions, configs and ACLs. It also writes the heartbeats and the list of what a flow copies.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/store"
)

const (
	lookInterval = 5 * time.Second // between looks at the target
	retryPause   = time.Second
)

// Mirror is a source topic that is copied, and the name of its copy.
type Mirror struct {
	Topic
	Target string
}

// Catalog does the jobs of a flow's leader that concern topics.
type Catalog struct {
	flow           config.Flow
	source, target *kafka.Client
	journal        *store.Store
	problems       *problem.Log
	log            *slog.Logger

	mu      sync.Mutex
	blocked failures // by source topic
}

// New returns a Catalog. It does nothing until Run.
func New(flow config.Flow, source, target *kafka.Client, journal *store.Store, problems *problem.Log, log *slog.Logger) *Catalog {
	return &Catalog{flow: flow, source: source, target: target, journal: journal, problems: problems, log: log}
}

// Run works until ctx ends, and may be called again after that. mirrors returns nil while the source's
// topics are not known, and an empty slice if none is copied. It is called from several goroutines.
func (c *Catalog) Run(ctx context.Context, mirrors func() []Mirror, changed <-chan struct{}) {
	c.keepTopics(ctx, mirrors, changed)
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

// repeat calls pass until ctx ends. After each call it waits as long as pass says, or until woken.
func repeat(ctx context.Context, woken <-chan struct{}, pass func() time.Duration) {
	for ctx.Err() == nil {
		select {
		case <-time.After(pass()):
		case <-woken:
		case <-ctx.Done():
		}
	}
}
