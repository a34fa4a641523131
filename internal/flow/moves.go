package flow

import (
	"context"
	"slices"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
)

// LastMoves returns the latest move of each topic, as of the journal's last read.
func (f *Flow) LastMoves() []journal.LastMove {
	return store.Get(f.Journal, (*journal.State).LastMoves)
}

// LastMove is LastMoves for one source topic.
func (f *Flow) LastMove(topic string) journal.LastMove {
	return store.Get(f.Journal, func(state *journal.State) journal.LastMove { return state.LastMove(topic) })
}

// NoteReturns ends the moves that a flow the other way has undone. That flow cannot do so itself: when it
// fails over, this journal is out of its reach. intoSource are the flows into the source, and the flow must
// have been identified.
func (f *Flow) NoteReturns(ctx context.Context, intoSource *Neighbours) error {
	neighbours, err := intoSource.Read(ctx, nil)
	if err != nil {
		return err
	}
	var returns []journal.Record
	for _, n := range neighbours {
		if !f.IsReverse(n) {
			continue
		} else if n.Err != nil {
			return n.Err
		}
		// Under another alias the flow may be another team's, whose "all applications" are not this flow's.
		back := slices.DeleteFunc(store.Get(n.Journal, (*journal.State).LastMoves), func(m journal.LastMove) bool { return m.Topic == "" && n.Alias != f.Target })
		returns = append(returns, returnsOf(f.LastMoves(), back)...)
	}
	if len(returns) == 0 {
		return nil
	}
	if err := f.Journal.Append(ctx, returns...); err != nil {
		return err
	}
	return f.Journal.Sync(ctx)
}

func returnsOf(out, back []journal.LastMove) (returns []journal.Record) {
	byName := map[string][]journal.Move{}
	for _, m := range back {
		byName[m.Topic] = append(byName[m.Topic], m.Move)
		if m.Target != m.Topic {
			byName[m.Target] = append(byName[m.Target], m.Move)
		}
	}
	for _, m := range out {
		candidates := slices.Concat(byName[m.Topic], byName[m.Target], byName[""])
		at := slices.IndexFunc(candidates, func(other journal.Move) bool { return other.Undoes(m.Move) })
		if !m.IsAway() || at < 0 {
			continue
		}
		end := journal.Return{Topic: m.Topic, At: candidates[at].At}
		if candidates[at].Target == m.Topic {
			for _, p := range candidates[at].Partitions {
				end.Ends = append(end.Ends, p.End)
			}
		}
		returns = append(returns, end)
	}
	return returns
}
