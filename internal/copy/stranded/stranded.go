// Package stranded decides what becomes of the records that a failover has left on the source, once that returns.
//
// On a plain topic they cross late, like any other. On a compacted one that would put old values after new ones,
// so the lane passes over them, and those whose keys nobody has written since cross in a repair's chain. The
// state of an application never crosses: it has gone on from an earlier state, and built its own on that.
//
// Leaving single records out of the lane's own chain would spare the second path. But everything that counts a
// chain's records, from a resume to a translation, would then have to know which they were.
package stranded

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// passPause is the least time between two passes over the state of an application that still runs on the source.
// Each takes a chain.
const passPause = 5 * time.Second

// Settler answers for the lanes of one pump. It must be closed.
type Settler struct {
	Pump *pump.Pump // is set once that exists

	flow       *flow.Flow
	intoSource *flow.Neighbours // only returns touches it
	scope      *coalesce.Scope
	returns    *coalesce.Queue[struct{}, struct{}]
}

// New returns a Settler.
func New(f *flow.Flow) *Settler {
	s := &Settler{flow: f, intoSource: f.Neighbours(f.From.Logs), scope: coalesce.NewScope()}
	s.returns = coalesce.NewQueue(s.scope, func(ctx context.Context, askers []struct{}) ([]coalesce.Result[struct{}], error) {
		return make([]coalesce.Result[struct{}], len(askers)), f.NoteReturns(ctx, s.intoSource)
	})
	return s
}

// Close ends the requests that are out.
func (s *Settler) Close() {
	s.scope.Close()
	s.intoSource.Close()
}

// Review is pump.Settings.Stranded.
func (s *Settler) Review(ctx context.Context, source, target *logs.Partition, met bool) (pump.Stranding, error) {
	id := flow.LaneOf(source, target)
	move := s.flow.LastMove(id.Topic)
	if !move.Failover || move.Target != id.Target || !move.TargetID.Matches(id.TargetID) {
		return pump.Stranding{}, nil
	}
	if move.Application != "" {
		return s.holdState(ctx, source, id, met)
	}
	if !move.TopicID.Matches(id.TopicID) {
		return pump.Stranding{}, nil
	}
	return s.settle(ctx, source, target, move)
}

// strandedEnd returns where the stranded records end, and the move as it then stands. The log's end is read
// before the move back is looked for, so nothing that applications wrote after coming back lies before it.
func (s *Settler) strandedEnd(ctx context.Context, source *logs.Partition) (int64, journal.LastMove, error) {
	end, err := source.End(ctx, batch.Uncommitted)
	if err == nil && s.flow.LastMove(source.Topic).IsAway() {
		_, err = s.returns.Do(ctx, struct{}{})
	}
	move := s.flow.LastMove(source.Topic)
	if back := move.Return; back != nil && !back.RolledBack {
		if int(source.Index) >= len(back.Ends) || !move.TopicID.Matches(source.TopicID) {
			return 0, move, err
		}
		end = min(end, back.Ends[source.Index])
	}
	return end, move, err
}

// holdState passes over a state topic whenever it has a record to send. Passing over it unasked would put the
// copies that come from the flow the other way on record as stranded.
func (s *Settler) holdState(ctx context.Context, source *logs.Partition, id journal.Lane, met bool) (pump.Stranding, error) {
	if !met && s.flow.LastMove(id.Topic).HoldsState(id.TargetID) {
		return pump.Stranding{Watch: true}, nil
	}
	end, move, err := s.strandedEnd(ctx, source)
	if err != nil || !move.HoldsState(id.TargetID) {
		return pump.Stranding{PassTo: end}, err
	}
	for _, claim := range s.flow.Journal.Known(id).Chains {
		if claim.Origin == journal.OriginLoss {
			wait.For(ctx, min(time.Until(time.UnixMilli(claim.Written).Add(passPause)), passPause))
		}
	}
	return pump.Stranding{PassTo: end, Watch: true}, nil
}

func (s *Settler) settle(ctx context.Context, source, target *logs.Partition, move journal.LastMove) (stranding pump.Stranding, err error) {
	id := flow.LaneOf(source, target)
	var last journal.Settlement
	var final bool
	s.flow.Journal.View(func(state *journal.State) {
		last, final = state.LastSettlement(id, move.Move)
		for _, t := range state.Settlements(id) {
			if t.Sifted && t.Move == move.At {
				stranding.PassTo = t.To
			}
		}
	})
	if final {
		return stranding, nil
	}
	next := journal.Settlement{Lane: id, Move: move.At, End: last.End}
	if last.Move == 0 {
		if next.End, move, err = s.strandedEnd(ctx, source); err != nil {
			return stranding, err
		}
	}
	compacts, err := s.compacts(ctx, id)
	if err != nil {
		return stranding, err
	}
	// After a rollback the source is the original again, and what was written on the target is given up.
	if !compacts || move.Return != nil && move.Return.RolledBack {
		next.From, next.To = max(last.To, move.Partition(id.Partition).Source), next.End
		return stranding, s.flow.Store(ctx, next)
	}
	stranding.Settle = func(ctx context.Context, from int64, claim func() (pump.Held, error)) error {
		next.From = from
		sifting := sifting{Settler: s, source: source, target: target, move: move.Move, lastChain: last.Chain, Settlement: next}
		return sifting.run(ctx, claim)
	}
	return stranding, nil
}

// compacts goes by the source topic, or by the copy where the source's configs may not be described.
func (s *Settler) compacts(ctx context.Context, id journal.Lane) (compacts bool, err error) {
	ask := func(admin *kafka.Client, topic string) (failure error) {
		query := kafka.ConfigQuery{Topics: []string{topic}, Only: []string{"cleanup.policy"}}
		err := admin.DescribeConfigs(ctx, query, func(_ string, configs kafka.Configs, err error) {
			compacts, failure = strings.Contains(configs.Value("cleanup.policy"), "compact"), err
		})
		return cmp.Or(err, failure)
	}
	if s.flow.IsPrefixed(id.Topic, id.Target) {
		return false, nil // nobody else writes to the copy
	}
	if err = ask(s.flow.From.Admin, id.Topic); problem.Is(err, problem.Denied) {
		err = ask(s.flow.To.Admin, id.Target)
	}
	return compacts, err
}
