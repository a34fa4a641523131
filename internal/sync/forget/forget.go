// Package forget takes topics out of the journal once they and their copies have been deleted.
package forget

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
)

const (
	interval = 10 * time.Second
	// recordsPerWrite keeps a write within what a topic takes, with the longest names.
	recordsPerWrite = 1000
)

// Job is run by the flow's leader.
type Job struct {
	Flow *flow.Flow
	// Release is asked before any lanes are forgotten, and names the topics that have to stay.
	Release func(context.Context, []journal.Lane) (map[string]bool, error)
}

// Run works until ctx ends. mirrors returns nil while the source's topics are not known.
func (j Job) Run(ctx context.Context, mirrors func() []flow.Mirror) {
	wait.Repeat(ctx, nil, func() time.Duration {
		if copied := mirrors(); copied != nil {
			// Other jobs tell of a cluster that is down, and nothing is lost by waiting.
			if err := j.pass(ctx, copied); err != nil && ctx.Err() == nil {
				j.Flow.Log.Debug("deleted topics stay in the journal for now", "cause", err)
			}
		}
		return interval
	})
}

func (j Job) pass(ctx context.Context, mirrors []flow.Mirror) error {
	topics := store.Get(j.Flow.Journal, (*journal.State).Traces)
	for _, m := range mirrors {
		delete(topics, m.Name)
	}
	for name := range j.Flow.OwnPrefixedTopics() { // which are reserved whether or not they exist
		delete(topics, name)
	}
	if err := j.keepDeleted(ctx, topics); err != nil || len(topics) == 0 {
		return err
	}
	lanes := slices.DeleteFunc(store.Get(j.Flow.Journal, (*journal.State).Lanes), func(lane journal.Lane) bool { return topics[lane.Topic] == nil })
	staying, err := j.Release(ctx, lanes)
	if err != nil {
		return err
	}
	maps.DeleteFunc(topics, func(topic string, _ []string) bool { return staying[topic] })

	// The records are chosen before the last look, so that none can be of a topic that has come back.
	removals, chosen := store.Get(j.Flow.Journal, func(state *journal.State) []journal.Record { return state.Forget(topics) }), len(topics)
	if err := j.keepDeleted(ctx, topics); err != nil || len(topics) < chosen || chosen == 0 {
		return err
	}
	for some := range slices.Chunk(removals, recordsPerWrite) {
		if err := j.Flow.Journal.Append(ctx, some...); err != nil {
			return err
		}
	}
	j.Flow.Log.Info("forgot topics that were deleted on both clusters", "topics", chosen)
	return j.Flow.Journal.Sync(ctx)
}

// keepDeleted drops the topics that exist or may, and those of which a copy does.
func (j Job) keepDeleted(ctx context.Context, topics map[string][]string) error {
	if len(topics) == 0 {
		return nil
	}
	target, err := j.Flow.To.Admin.ListTopics(ctx, slices.Concat(slices.Collect(maps.Values(topics))...))
	if err != nil {
		return err
	}
	maps.DeleteFunc(topics, func(_ string, copies []string) bool {
		return slices.ContainsFunc(copies, func(name string) bool { return !target.Lacks(name) })
	})
	if len(topics) == 0 {
		return nil
	}
	source, err := j.Flow.From.Admin.ListTopics(ctx, slices.Collect(maps.Keys(topics)))
	maps.DeleteFunc(topics, func(name string, _ []string) bool { return !source.Lacks(name) })
	return err
}
