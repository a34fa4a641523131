// Package clients finds what still writes to a cluster or reads from it, as far as Kafka tells. It changes nothing.
package clients

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/record/mm2"
	"github.com/kferry/kferry/internal/sync/groups"
)

// DefaultWindow is how far back a look goes on a cluster that nothing has been moved away from.
const DefaultWindow = time.Hour

// Report is what 'kferry clients' prints.
type Report struct {
	Cluster   string    `json:"cluster"`
	Since     time.Time `json:"since"`
	SinceMove bool      `json:"since_move"` // that is the time of the last move away from the cluster
	Topics    []Topic   `json:"topics"`
	Groups    []Group   `json:"groups"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// look is one look at a cluster.
type look struct {
	*Report
	flow.Side
	policy        mm2.Policy
	flowProducers []int64 // with which flows write to the cluster

	// What the flows from the cluster have on record.
	moves       map[string]journal.Move
	groupMoves  map[string]journal.GroupMove
	checkpoints map[string][]placement.Checkpoint
	synced      []placement.Checkpoints // of the flows into it
}

// Find looks at one cluster of some flows, which are the caller's to close. With no window it goes back to the last move.
func Find(ctx context.Context, flows []*flow.Flow, alias string, window time.Duration) (*Report, error) {
	at := slices.IndexFunc(flows, func(f *flow.Flow) bool { return f.Source == alias })
	roles := flow.OnSource
	if at < 0 {
		at, roles = slices.IndexFunc(flows, func(f *flow.Flow) bool { return f.Target == alias }), flow.OnTarget
	}
	if at < 0 {
		return nil, &problem.Problem{
			Kind: problem.Config, Cause: fmt.Sprintf("no flow of the file has the cluster %q", alias), Remedy: "give --cluster an alias from its line 'clusters'",
		}
	}
	f := flows[at]
	if err := f.Connect(roles); err != nil {
		return nil, err
	}
	l := &look{
		Report: &Report{Cluster: alias, Topics: []Topic{}, Groups: []Group{}}, Side: f.From, policy: f.Policy,
		moves: map[string]journal.Move{}, groupMoves: map[string]journal.GroupMove{}, checkpoints: map[string][]placement.Checkpoint{},
	}
	if roles == flow.OnTarget {
		l.Side = f.To
	}
	for _, out := range flows {
		if out.Source == alias {
			l.warnOf("what "+out.Name()+" has on record is not known", l.readFlowFrom(ctx, out))
		}
	}
	l.SinceMove = window == 0 && !l.Since.IsZero()
	if !l.SinceMove {
		l.Since = time.Now().Add(-cmp.Or(window, DefaultWindow))
	}
	if err := l.readFlowsInto(ctx, f); err != nil {
		return nil, err
	}
	if err := l.findWriters(ctx); err != nil {
		return nil, err
	}
	return l.Report, l.findGroups(ctx)
}

func (l *look) warnOf(what string, err error) {
	if err != nil {
		l.Warnings = append(l.Warnings, what+": "+err.Error())
	}
}

func (l *look) readFlowFrom(ctx context.Context, f *flow.Flow) error {
	if err := f.OpenIfRun(ctx, flow.Producer); err != nil || f.Journal == nil {
		return err
	}
	for _, m := range f.LastMoves() {
		if m.IsAway() && m.At > l.moves[m.Topic].At {
			l.moves[m.Topic] = m.Move
			if at := time.UnixMilli(m.At); at.After(l.Since) {
				l.Since = at
			}
		}
	}
	for _, m := range store.Get(f.Journal, journal.All[journal.GroupMove]) {
		if m.At > l.groupMoves[m.Group].At {
			l.groupMoves[m.Group] = m
		}
	}
	checkpoints, _, err := groups.ReadCheckpoints(ctx, f)
	for name, all := range checkpoints {
		l.checkpoints[name] = append(l.checkpoints[name], all...)
	}
	return err
}

// readFlowsInto learns which writes and commits on the cluster are kferry's own.
func (l *look) readFlowsInto(ctx context.Context, f *flow.Flow) error {
	into := f.Neighbours(l.Logs)
	defer into.Close()
	flows, err := into.Read(ctx, nil)
	for _, n := range flows {
		l.warnOf("the copies from "+n.Alias+" may be listed as writes", n.Err)
		l.flowProducers = append(l.flowProducers, store.Get(n.Journal, (*journal.State).ProducerIDs)...)
		name := f.Policy.CheckpointsTopic(n.Alias)
		if n.Settings != nil {
			name = n.Settings.CheckpointsTopic()
		}
		if topic := groups.NewCheckpointsTopic(l.Logs, name); topic.Read(ctx) == nil {
			l.synced = append(l.synced, topic.Checkpoints)
		}
	}
	return err
}
