package move

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/internal/sync/catalog"
	"github.com/kferry/kferry/internal/sync/grants"
	"github.com/kferry/kferry/internal/sync/groups"
)

// departure is the writers that leave the source in one move.
type departure struct {
	command   string
	selection Selection
	moves     []journal.Move // one for each source topic, with no time and no target ends yet
	whole     bool           // every application moves
	reverse   *store.Store   // the journal of the flow the other way, if that can be read
	foreign   bool           // that flow has another alias for the target, so it may be another team's
}

// record puts a departure in the journal, but for the topics that keep an earlier move.
func (mover *Mover) record(ctx context.Context, d departure, keeps func(journal.LastMove) bool) error {
	// A move has to be later than those that it follows, whatever this machine's clock says.
	at := time.Now().UnixMilli()
	for _, m := range slices.Concat(mover.flow.LastMoves(), store.Get(d.reverse, (*journal.State).LastMoves)) {
		at = max(at, m.At+1)
		if m.Return != nil {
			at = max(at, m.Return.At+1)
		}
	}
	moves := slices.DeleteFunc(slices.Clone(d.moves), func(m journal.Move) bool { return keeps(mover.flow.LastMove(m.Topic)) })
	if err := mover.addTargetEnds(ctx, moves); err != nil {
		return err
	}
	if d.whole {
		moves = append(moves, journal.Move{})
	}
	records := make([]journal.Record, len(moves))
	for i, m := range moves {
		m.At = at
		records[i] = m
	}
	return mover.flow.Store(ctx, records...)
}

// addTargetEnds leaves at 0 the end of a partition that has no leader: a move must not wait for that.
func (mover *Mover) addTargetEnds(ctx context.Context, moves []journal.Move) error {
	byTarget := map[string]*journal.Move{}
	for i, m := range moves {
		byTarget[m.Target] = &moves[i]
	}
	partitions, err := onceSettled(ctx, func() ([]*logs.Partition, error) {
		return mover.flow.To.Logs.AllPartitions(ctx, slices.Collect(maps.Keys(byTarget)))
	})
	parallel.Each(partitions, groups.PartitionsAtOnce, func(_ int, p *logs.Partition) {
		m := byTarget[p.Topic]
		if p.Index == 0 {
			m.TargetID = p.TopicID
		}
		if int(p.Index) < len(m.Partitions) && p.Leader >= 0 {
			m.Partitions[p.Index].End, _ = p.End(ctx, batch.Uncommitted)
		}
	})
	return err
}

func (mover *Mover) completeSwitchover(ctx context.Context, result *Switchover, options SwitchoverOptions) {
	d := departure{command: "switchover", selection: options.Selection, whole: options.isAll() && !options.ConsumersOnly, reverse: result.survey.ReverseJournal()}
	d.foreign = d.reverse != nil && result.survey.Reverse().Alias != mover.flow.Target
	for _, drained := range result.drains {
		if drained.Partition == 0 {
			d.moves = append(d.moves, journal.Move{Topic: drained.Topic, TopicID: drained.source.TopicID, Target: result.survey.RouteTopic(drained.Topic).Target})
		}
		m := &d.moves[len(d.moves)-1]
		m.Partitions = append(m.Partitions, journal.MovedPartition{Source: drained.tip.Source, Copied: drained.tip.Target})
	}
	// State that a failover has cut off stays so.
	result.step("", mover.record(ctx, d, func(last journal.LastMove) bool { return last.HoldsState(last.TargetID) }))
	configs := map[string]map[string]string{}
	if len(result.Groups) > 0 && mover.flow.From.Admin.HasShareGroups(ctx) {
		mover.flow.From.Admin.GroupConfigs(ctx, namesOf(result.Groups), func(group string, values map[string]string, err error) {
			// Few consumer groups have configs, so the right to read them is not asked for.
			configs[group] = values
			if result.survey.Shares[group] {
				result.step("", err)
			}
		})
	}
	mover.complete(ctx, &result.Result, d, configs)
}

// complete takes the steps that follow the commits, and concludes the result. Each step is tried whatever has
// become of the others.
func (mover *Mover) complete(ctx context.Context, result *Result, d departure, groupConfigs map[string]map[string]string) {
	f := mover.flow
	var topics []string
	arriving := map[string]bool{}
	for _, m := range d.moves {
		topics, arriving[m.Topic], arriving[m.Target] = append(topics, m.Topic), true, true
	}
	lifted, err := grants.LiftOnTarget(ctx, f, d.reverse, func(topic string) bool { return arriving[topic] || d.whole && !d.foreign })
	result.step(describeIfAny(lifted, "lifted the fence on %[2]s, which had %[1]s", "ACL", f.Target), err)
	granted, err := grants.FollowMoves(ctx, f)
	result.step(describeIfAny(granted, "granted %s on %s, for writing", "ACL", f.Target), err)
	opened, err := mover.openSubjects(ctx)
	result.step(describeIfAny(opened, "opened %s of the registry of %s to registrations", "subject", f.Target), err)
	dated, err := catalog.GiveTimestamps(ctx, f, topics)
	result.step(describeIfAny(dated, "gave %s on %s the source's settings for timestamps", "topic", f.Target), err)
	configured, err := mover.giveConfigs(ctx, groupConfigs)
	result.step(describeIfAny(configured, "gave %s on %s the source's configs", "group", f.Target), err)
	result.step("", f.Store(ctx, append(groupRecords(result, d), f.Action(d.command, describeMove(result, d)))...))
	result.CanStart = result.IsFinished() && len(result.Verdict.Hindrances()) == 0
}

func describeIfAny(count int, format, noun, cluster string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(format, display.Plural(count, noun), cluster)
}

func (r *Result) step(done string, err error) {
	if err != nil {
		r.Unfinished = append(r.Unfinished, err.Error())
	} else if done != "" {
		r.Steps = append(r.Steps, done)
	}
}

// giveConfigs sets those of some groups' configs that the target does not have, and counts the groups.
func (mover *Mover) giveConfigs(ctx context.Context, configs map[string]map[string]string) (changed int, failure error) {
	maps.DeleteFunc(configs, func(_ string, values map[string]string) bool { return len(values) == 0 })
	admin := mover.flow.To.Admin
	if len(configs) == 0 || !admin.HasShareGroups(ctx) {
		return 0, nil
	}
	admin.GroupConfigs(ctx, slices.Sorted(maps.Keys(configs)), func(group string, present map[string]string, err error) {
		lacking := maps.Clone(configs[group])
		maps.DeleteFunc(lacking, func(name, _ string) bool { return present[name] != "" })
		if err == nil && len(lacking) > 0 {
			err = admin.SetGroupConfigs(ctx, group, lacking)
			changed++
		}
		failure = cmp.Or(failure, err)
	})
	return changed, failure
}

func groupRecords(result *Result, d departure) (records []journal.Record) {
	for _, g := range result.Groups {
		if g.Outcome == Refused {
			continue
		}
		record := journal.GroupMove{Group: g.Name, At: time.Now().UnixMilli()}
		if d.command == "switchover" {
			record.Offsets = map[string]int64{}
			for _, m := range g.Offsets {
				record.Offsets[m.SourceTopic] += m.SourceOffset
			}
		}
		records = append(records, record)
	}
	return records
}

// describeMove is the line of a move in the flow's history.
func describeMove(result *Result, d departure) string {
	moved := slices.DeleteFunc(slices.Clone(result.Groups), func(g GroupMove) bool { return g.Outcome == Refused })
	parts := []string{fmt.Sprintf("moved %s and the producers of %s to %s", display.Plural(len(moved), "group"), display.Plural(len(d.moves), "topic"), result.Target)}
	if len(moved) > 0 {
		parts = append(parts, "groups: "+display.Some(namesOf(moved), namesInHistory))
	}
	if len(d.selection.Topics) > 0 {
		parts = append(parts, "topics: "+display.Some(d.selection.Topics, namesInHistory))
	}
	parts = append(parts, result.Steps...)
	for _, f := range result.Verdict.Findings[:min(len(result.Verdict.Findings), findingsInHistory)] {
		label := string(f.Level)
		if f.Accepted {
			label = "accepted " + string(f.Kind)
		}
		parts = append(parts, label+": "+f.Cause)
	}
	if !result.IsFinished() {
		parts = append(parts, "it was not finished")
	}
	return strings.Join(parts, "; ")
}

// These keep one record of the history well under a broker's limit.
const (
	namesInHistory    = 1000
	findingsInHistory = 100
)
