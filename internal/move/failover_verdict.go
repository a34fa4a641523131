package move

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/streams"
	"github.com/kferry/kferry/internal/sync/groups"
	"github.com/kferry/kferry/internal/sync/outlook"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// transactionPatience is how long a failover watches a transaction on the target before it reports one.
const transactionPatience = time.Second

// judgeFailover keeps the partitions that the selection concerns, and gives the verdict.
func (mover *Mover) judgeFailover(ctx context.Context, plan *Failover, selection Selection, checkpoints map[string][]placement.Checkpoint) {
	facts := mover.facts(readiness.Failover)
	facts.Groups = groups.StoredFacts(mover.flow, checkpoints)
	groups.NoteUnsupported(ctx, mover.flow, facts.Groups, sharesOf(plan.Groups))
	var used []string
	for _, g := range facts.Groups {
		used = append(used, g.Topics()...)
		if g.App != nil {
			g.App.Recount = recount(g, checkpoints[g.Name], plan.Partitions)
			g.App.Split = splits(selection.Topics, g.App)
			plan.CountedTwiceAtMost += g.App.Recount
		}
	}
	plan.Partitions = slices.DeleteFunc(plan.Partitions, func(c LastCopy) bool {
		return !selects(selection.Topics, c.Topic) || len(selection.Groups) > 0 && !slices.Contains(used, c.Topic)
	})
	facts.Topics = mover.sumUpCopies(ctx, plan)

	names, topics := namesOf(plan.Groups), []string{}
	for _, t := range facts.Topics {
		topics = append(topics, t.Name)
	}
	facts.Topics = withTopicsRead(facts.Topics, facts.Groups)
	mover.noteDrifts(facts.Topics)
	plan.warnOfStoredOffsets()
	var transactions outlook.Transactions
	transactions.Look(ctx, mover.flow.To.Logs, facts.Topics, true)
	if slices.ContainsFunc(facts.Topics, func(t readiness.Topic) bool { return t.TargetTransaction != nil }) && wait.For(ctx, transactionPatience) {
		transactions.Look(ctx, mover.flow.To.Logs, facts.Topics, true)
	}
	facts.Remembered = slices.DeleteFunc(mover.recallGaps(ctx, &facts), func(f readiness.Finding) bool {
		return !selection.concerns(f.Subject, f.Groups, f.Topics, names, topics)
	})
	// An application that has no checkpoint goes on from what state there is, so no more of that may cross either.
	for _, f := range facts.Remembered {
		if f.Kind == readiness.LeftBehind {
			names = append(names, f.Subject)
		}
	}
	plan.facts, plan.Verdict, plan.apps = facts, readiness.Judge(facts), streams.Applications(names, topics)
}

// recallGaps returns what the leader had found lacking. What no leader has looked at is a gap too.
func (mover *Mover) recallGaps(ctx context.Context, facts *readiness.Facts) (gaps []readiness.Finding) {
	var compared bool
	mover.flow.Journal.View(func(state *journal.State) {
		ofGroups, _ := groups.RecallGaps(state, journal.GroupGaps)
		gaps, compared = groups.RecallGaps(state, journal.AccessGaps)
		if gaps = append(gaps, ofGroups...); mover.flow.Schemas.Enabled {
			gaps = append(gaps, schemas.Recall(state)...)
		}
	})
	if !compared && mover.flow.SyncTopicACLs.Enabled {
		if _, err := flow.ListRules(ctx, mover.flow.To.Admin, kmsg.ACLResourceTypeCluster); !kafka.HasNoACLs(err) {
			facts.Shortfalls = []readiness.Shortfall{{Example: "no worker had compared them"}}
		}
	}
	if !mover.flow.EmitCheckpoints.Enabled {
		gaps = append(gaps, readiness.Finding{
			Kind: readiness.LeftBehind, Cause: "emit.checkpoints.enabled is false, so the groups' positions are not being stored",
			Remedy: "choose where each starts with kafka-consumer-groups --reset-offsets",
		})
	}
	return gaps
}

// sumUpCopies adds up what is stranded, and returns the topics' facts.
func (mover *Mover) sumUpCopies(ctx context.Context, plan *Failover) (topics []readiness.Topic) {
	unrepaired := mover.unrepaired()
	for _, c := range plan.Partitions {
		if n := len(topics); n == 0 || topics[n-1].Name != c.Topic {
			topics = append(topics, readiness.Topic{Name: c.Topic, Target: c.TargetTopic, Unsure: true, OwesRepair: slices.Contains(unrepaired, c.Topic)})
		}
		t := &topics[len(topics)-1]
		t.Partitions, t.Uncopied, t.Doubtful = c.Partition+1, t.Uncopied+c.LostAtLeast, t.Doubtful+c.doubtful
		plan.LostAtLeast, plan.UncopiedOffsets = plan.LostAtLeast+c.LostAtLeast, plan.UncopiedOffsets+c.LostAtLeast+c.doubtful
	}
	_ = mover.compareWidths(ctx, topics) // a target that cannot be listed fails the commits
	return topics
}

// recount returns how many records an application may take into its state a second time. Its state holds all that
// came before its checkpoint, and perhaps anything that the source was seen to have after that.
func recount(app readiness.Group, checkpoints []placement.Checkpoint, copies []LastCopy) (count int64) {
	from, isState, isInput := map[placement.Partition]placement.Checkpoint{}, map[string]bool{}, map[string]bool{}
	for _, c := range checkpoints {
		from[placement.Partition{Topic: c.SourceTopic, Index: c.Partition}], isInput[c.SourceTopic] = c, true
		count += c.Reread
	}
	for _, topic := range app.App.State {
		isState[topic.Name], isInput[topic.Name] = true, !streams.IsChangelog(topic.Name)
	}
	var stateEnd, since int64
	for _, copied := range copies {
		if isState[copied.Topic] {
			stateEnd += copied.LastOffset + 1
		}
		if c := from[placement.Partition{Topic: copied.Topic, Index: copied.Partition}]; isInput[copied.Topic] {
			count += max(c.Upstream-(copied.LastOffset+1), 0) // it has read them, and they may yet cross
			since += max(copied.SourceEnd-c.Upstream, 0)
		}
	}
	if matched := checkpoints[0].App; matched.Matched && matched.StateEnd == stateEnd {
		return count // no later state has been copied
	}
	return count + since
}
