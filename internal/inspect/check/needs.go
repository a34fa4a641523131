package check

import (
	"context"
	"sync/atomic"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/copy/guard"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// inspect tries on the clusters all that the flow's jobs need.
func (c *flowCheck) inspect(ctx context.Context, needsOf func(*flow.Needs)) {
	sourceUp, targetUp := c.reportSide(flow.SourceAdmin, flow.Consumer), c.reportSide(flow.TargetAdmin, flow.Producer)
	if targetUp {
		c.readLiveLists(ctx)
	}
	if sourceUp && targetUp {
		c.askGuard(ctx)
	}
	before := c.obstacles()
	sourceUp = sourceUp && c.listTopics(ctx)
	if sourceUp {
		c.listGroups(ctx)
	}
	if targetUp {
		collected := &flow.Needs{Flow: c.flow, Situation: c.situation}
		needsOf(collected)
		targetUp = c.lookAtTarget(ctx, collected.OwnTopics)
	}
	needs := &flow.Needs{Flow: c.flow, Situation: c.situation}
	needsOf(needs)

	if sourceUp {
		c.require(ctx, flow.OnSource, needs.Rights)
	}
	if sourceUp && c.obstacles() == before {
		c.passf(Rights, "%s grants the rights on %s and %s", c.flow.Source, display.Plural(len(c.copies()), "topic"), display.Plural(len(c.situation.Groups), "group"))
	}
	if !targetUp {
		return
	}
	before = c.obstacles()
	c.require(ctx, flow.OnTarget, needs.Rights)
	c.report(Failed, Reach, c.flow.Target, c.rehearse(ctx, needs.OwnTopics))
	if c.obstacles() == before {
		c.passf(Rights, "%s grants the rights on the copies, on kferry's own topics and on groups", c.flow.Target)
	}
	if sourceUp {
		c.tryOffsets(ctx)
		c.trySchemas(ctx)
	}
}

// readLiveLists takes the allow and deny lists from the journal of a flow that has run before.
func (c *flowCheck) readLiveLists(ctx context.Context) {
	c.journalErr = c.flow.ReadJournal(ctx)
	if !problem.Is(c.journalErr, problem.Denied) { // which is reported with the other rights
		c.report(Failed, Names, "journal", c.journalErr)
	}
	var err error
	c.liveTopics, err = c.flow.Journal.TopicLists()
	c.report(Failed, Names, "journal", err)
	c.liveGroups, err = c.flow.Journal.GroupLists()
	c.report(Failed, Names, "journal", err)
}

// askGuard reports what would keep a worker from making a second copy, and notes the topics that it would
// leave out as cycles. What cannot be reached or may not be read is reported with the links and the rights.
func (c *flowCheck) askGuard(ctx context.Context) {
	c.flow.Clusters = journal.Identity{SourceCluster: c.links[flow.Consumer].clusterID, TargetCluster: c.links[flow.Producer].clusterID}
	lists := c.liveTopics
	lists.Cycles = nil
	mirrors, err := c.flow.MirrorsUnder(ctx, lists)
	if err != nil || c.journalErr != nil {
		return
	}
	c.liveTopics.Cycles, err = guard.Guard{Flow: c.flow}.Preview(ctx, mirrors)
	if !problem.Is(err, problem.Denied) {
		c.report(Failed, Names, "second copy", err)
	}
}

// lookAtTarget completes the situation, and reports whether the target has answered.
func (c *flowCheck) lookAtTarget(ctx context.Context, own []flow.TopicNeed) bool {
	names := c.situation.Copies()
	for _, topic := range own {
		names = append(names, topic.Name)
	}
	var err error
	if c.situation.OnTarget, _, err = c.flow.To.Admin.ViewTopics(ctx, names); err != nil {
		c.report(Failed, Reach, c.flow.Target, err)
		return false
	}
	var used atomic.Bool
	parallel.Each(c.situation.Copies(), atOnce, func(_ int, name string) {
		if c.flow.Journal != nil || !c.situation.OnTarget[name].Exists {
			return
		}
		partitions, _ := c.flow.To.Logs.Partitions(ctx, name) // a denial shows in the rights
		parallel.Each(partitions, len(partitions), func(_ int, p *logs.Partition) {
			if end, _ := p.End(ctx, batch.Uncommitted); end > 0 {
				used.Store(true)
			}
		})
	})
	c.situation.CopiesUsed = used.Load()
	return true
}

// obstacles counts what has gone wrong so far in reaching the clusters, and in being allowed to use them.
func (c *flowCheck) obstacles() int { return c.troubles(Reach, Rights) + len(c.lacks) }
