package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
)

// topicsPerReview bounds how many topics' configs are in memory at a time.
const topicsPerReview = 2000

// reviewDue reports whether the configs are to be reviewed now: it is time, or a lane waits for it.
func (k *topicSync) reviewDue() bool {
	demands := store.Get(k.flow.Journal, journal.All[journal.Demand])
	if time.Now().Before(k.configsDue) && slices.Equal(demands, k.demands) {
		return false
	}
	interval := k.flow.SyncTopicConfigs.Interval
	if !k.flow.SyncTopicConfigs.Enabled {
		interval = max(interval, lookInterval)
	}
	k.demands, k.configsDue = demands, time.Now().Add(interval)
	return true
}

// reviewConfigs brings the copies' configs in line, and reports where they still fall short. With config
// sync off it only reports.
func (k *topicSync) reviewConfigs(ctx context.Context, mirrors []flow.Mirror, target kafka.Listing) error {
	var findings []Finding
	failed := failures{}
	defaults, err := describeDefaults(ctx, k.target, k.flow.JournalTopic())
	for some := range slices.Chunk(mirrors, topicsPerReview) {
		if err != nil {
			break
		}
		var found []Finding
		found, err = k.review(ctx, some, target, defaults, failed)
		findings = append(findings, found...)
	}
	if err != nil || len(failed) > 0 {
		k.reviewWithin(lookInterval)
	}
	if err != nil {
		return err
	}
	faults, warnings := summarize(findings)
	k.problems.Warn(configsJob, warnings...)
	if len(faults) > 0 {
		return &faults[0]
	}
	return failed.summary()
}

func (k *topicSync) reviewWithin(limit time.Duration) {
	if time.Until(k.configsDue) > limit {
		k.configsDue = time.Now().Add(limit)
	}
}

func (k *topicSync) review(ctx context.Context, mirrors []flow.Mirror, target kafka.Listing, defaults effectiveConfigs, failed failures) ([]Finding, error) {
	pairs, unread, err := k.surveyor.survey(ctx, mirrors, target, defaults)
	if err != nil {
		return nil, err
	}
	for name, err := range unread {
		if isUnknownTopic(err) { // it is new to that broker, or just deleted
			k.reviewWithin(retryPause)
		} else if k.flow.SyncTopicConfigs.Enabled {
			failed[name] = err
		}
	}
	changes, kept := make([]*change, len(pairs)), make([][]string, len(pairs))
	for i, p := range pairs {
		var edits effectiveConfigs
		edits, kept[i] = p.edits()
		changes[i] = &change{pair: p, wanted: p.spec(edits)}
	}
	if err := k.carryOut(ctx, k.target.AlterTopics, changes); err != nil {
		return nil, err
	}
	var findings []Finding
	for i, c := range changes {
		findings = append(findings, c.findings(k.target)...)
		if err := c.outcome.Err; err != nil && !kafka.IsRefusal(err) {
			failed[c.Name] = k.target.ExplainChange(err, "AlterConfigs", c.wanted)
		}
		k.noteReview(c, kept[i])
	}
	return findings, k.save(ctx)
}

func (k *topicSync) noteReview(c *change, kept []string) {
	if c.role == standby || !k.flow.SyncTopicConfigs.Enabled {
		return
	}
	known := k.copies[c.Name]
	now := known
	now.Reviewed, now.Replica = true, known.Replica || c.shared && c.role == replica
	if now.Replica {
		now.Timestamps = timestampsOf(c.source.effectiveConfigs)
	}
	if c.outcome.Err == nil {
		now.Configs = c.copied
		if len(kept) > 0 {
			k.log.Warn("configs changed on the source, but the copy has overrides of its own, which stay", "target_topic", c.Target, "configs", kept)
		}
	}
	if !known.Reviewed || now.Replica != known.Replica || (now.Configs == nil) != (known.Configs == nil) ||
		!maps.Equal(now.Configs, known.Configs) || !maps.Equal(now.Timestamps, known.Timestamps) {
		k.note(now)
	}
	if len(c.applied) > 0 {
		k.log.Info("changed a copy's configs", "target_topic", c.Target, "configs", slices.Sorted(maps.Keys(c.applied)))
	}
}

// findings lists what the copy falls short in after the change.
func (c *change) findings(target *kafka.Client) []Finding {
	return c.pair.findings(c.applied, func(name string) *problem.Problem {
		return problem.From(target.ExplainChange(cmp.Or(c.refused[name], c.outcome.Err), "AlterConfigs", c.wanted))
	})
}
