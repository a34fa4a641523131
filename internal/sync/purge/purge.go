// Package purge has a copy drop what has been deleted from the start of its source. Kafka Streams keeps its
// repartition topics for ever and purges them itself, so their copies would otherwise only grow.
package purge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/streams"
	"github.com/kferry/kferry/internal/sync/groups"
)

const (
	job      = "purges"
	interval = 5 * time.Second
)

// Job is the leader's.
type Job struct {
	Flow     *flow.Flow
	Problems *problem.Log
}

// AddNeeds says what purges need.
func AddNeeds(n *flow.Needs) {
	for _, m := range n.Topics {
		if m.Partitions > 0 && n.Flow.Purged.Passes(m.Name) {
			n.OnTopics(flow.TargetAdmin, kmsg.ACLOperationDelete, n.IfSet("kferry.sync.deletes.topics"), "to drop what its source has deleted", m.Target)
		}
	}
}

// term is what a leader keeps from one pass to the next.
type term struct {
	*flow.Flow
	surveyor    *groups.Surveyor
	checkpoints *groups.CheckpointsTopic
	followed    map[journal.Lane]int64 // the source's log start, by the source's side of each lane
}

// Run works until ctx ends. A purge that fails loses nothing, so it is only a warning.
func (j Job) Run(ctx context.Context, mirrors func() []flow.Mirror) {
	t := term{Flow: j.Flow, surveyor: groups.NewSurveyor(j.Flow), checkpoints: groups.NewCheckpointsTopic(j.Flow.To.Logs, j.Flow.CheckpointsTopic())}
	defer t.surveyor.Close()
	defer j.Problems.Forget(job)
	wait.Repeat(ctx, nil, func() time.Duration {
		var warnings []problem.Problem
		if p := problem.From(t.pass(ctx, mirrors())); p != nil && !p.Settling && p.Kind != problem.Unreachable && ctx.Err() == nil {
			warnings = append(warnings, problem.Problem{Kind: p.Kind, Cause: "a copy keeps what its source has purged: " + p.Cause, Remedy: p.Remedy})
		}
		j.Problems.Warn(job, warnings...)
		return interval
	})
}

// purged is a source partition whose log start the copy has yet to follow.
type purged struct {
	*logs.Partition
	start int64
}

func (p purged) name() journal.Lane {
	return journal.Lane{Topic: p.Topic, TopicID: p.TopicID, Partition: p.Index}
}

func (t *term) pass(ctx context.Context, mirrors []flow.Mirror) error {
	due, err := t.findPurged(ctx, mirrors)
	if err != nil || len(due) == 0 {
		return err
	}
	listed, err := t.From.Admin.ListGroups(ctx)
	if err != nil {
		return err
	}
	around, err := t.surveyor.Map(ctx)
	if err = cmp.Or(err, t.checkpoints.Read(ctx)); err != nil {
		return err
	}
	cuts, whole := make([]kadm.Offset, len(due)), make([]bool, len(due))
	if err := parallel.Try(ctx, due, groups.PartitionsAtOnce, func(ctx context.Context, i int, p purged) (err error) {
		app := streams.Owner(p.Topic, func(name string) bool {
			_, exists := listed[name]
			return exists
		})
		if !t.EmitCheckpoints.Enabled || !around.RouteGroup(app).Copied {
			app = ""
		}
		cuts[i], whole[i], err = t.cutOf(ctx, around, p, app)
		return err
	}); err != nil {
		return err
	}
	if cuts = slices.DeleteFunc(cuts, func(cut kadm.Offset) bool { return cut.At == 0 }); len(cuts) > 0 {
		if err := t.To.Admin.DeleteRecords(ctx, cuts); err != nil {
			return err
		}
	}
	for i, p := range due {
		if whole[i] {
			t.followed[p.name()] = p.start
		}
	}
	return nil
}

func (t *term) findPurged(ctx context.Context, mirrors []flow.Mirror) ([]purged, error) {
	var topics []string
	for _, m := range mirrors {
		if t.Purged.Passes(m.Name) {
			topics = append(topics, m.Name)
		}
	}
	partitions, err := t.From.Logs.AllPartitions(ctx, topics)
	if err != nil {
		return nil, err
	}
	all := make([]purged, len(partitions))
	if err := parallel.Try(ctx, partitions, groups.PartitionsAtOnce, func(ctx context.Context, i int, p *logs.Partition) (err error) {
		all[i].Partition = p
		all[i].start, err = p.Start(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	followed := map[journal.Lane]int64{}
	for _, p := range all {
		followed[p.name()] = t.followed[p.name()]
	}
	t.followed = followed
	return slices.DeleteFunc(all, func(p purged) bool { return p.start <= followed[p.name()] }), nil
}

// cutOf returns where the copy's log may start, which is 0 if it is to stay, and whether that is all that
// the source's start calls for. It never passes the checkpoint of the application that reads the topic, from which
// that would go on after a failover. Without one, it never passes a record that someone else has written.
func (t *term) cutOf(ctx context.Context, around *groups.Map, p purged, app string) (cut kadm.Offset, whole bool, err error) {
	id, lane, err := around.Lane(ctx, placement.Partition{Topic: p.Topic, Index: p.Index})
	if errors.Is(err, placement.ErrNoLane) {
		return cut, false, nil
	} else if err != nil {
		return cut, false, err
	}
	// A lane that has copied nothing may be a standby's, whose target is the original.
	if !slices.ContainsFunc(t.Journal.Known(id).Chains, func(c journal.Claim) bool { return c.Furthest().Sequence > 0 || c.Origin == journal.OriginMM2 }) {
		return cut, false, nil
	}
	first, err := lane.Forward(ctx, p.start)
	if err != nil {
		return cut, false, err
	}
	cut = kadm.Offset{Topic: id.Target, Partition: id.Partition}
	if app == "" {
		cut.At, err = lane.CopiesEnd(ctx, first.Offset)
	} else if c := t.checkpoints.Checkpoints[placement.Key{Group: app, Partition: placement.Partition{Topic: id.Target, Index: id.Partition}}]; c.Describes(id.TargetID) {
		cut.At = min(first.Offset, c.Downstream)
	}
	return cut, cut.At == first.Offset && !first.Doubt.Passing(), err
}
