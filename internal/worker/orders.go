package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/copy/limit"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
)

// journalPoll is how soon an operator's order takes effect.
const journalPoll = 500 * time.Millisecond

// orders is what the worker has seen of the journal's control records.
type orders struct {
	read     int
	controls journal.Controls
	foreign  int
}

func (r *flowRun) followJournal(ctx context.Context) {
	ticker := time.NewTicker(journalPoll)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		switch err := r.flow.Journal.Sync(ctx); {
		case ctx.Err() != nil:
		case errors.Is(err, store.ErrReplaced):
			r.abort(err)
		default:
			r.problems.Report("journal", err)
			r.obey()
		}
	}
}

// obey applies the orders that the store has read.
func (r *flowRun) obey() {
	before, now := r.orders, r.orders
	r.flow.Journal.View(func(state *journal.State) {
		now.read, now.foreign = state.OrdersRead(), state.Foreign()
		if now.read != before.read {
			now.controls = state.Controls()
		}
	})
	r.orders = now
	if before.foreign == 0 && now.foreign > 0 {
		r.flow.Log.Warn("the journal holds records that are not kferry's, which are passed over", "topic", r.flow.JournalTopic(), "remedy", "stop whatever else writes to it")
	}
	r.pump.Limit(r.demands.Shares(now.controls.BytesPerSecond, r.member.State().Members))
	if now.read == before.read {
		return
	}

	r.pump.Obey(now.controls)
	defer r.topics.review() // a reset may have given the flow a topic, or taken one
	allowed, denied := now.controls.Lists[journal.AllowedTopics], now.controls.Lists[journal.DeniedTopics]
	if !slices.Equal(allowed, before.controls.Lists[journal.AllowedTopics]) || !slices.Equal(denied, before.controls.Lists[journal.DeniedTopics]) {
		lists, err := store.CompileTopicLists(now.controls)
		r.problems.Report("live lists", err)
		if err != nil {
			r.abort(err) // going on without a deny list could copy what must not be
			return
		}
		r.topics.setLiveLists(lists)
	}
	paused := slices.Sorted(maps.Keys(now.controls.Paused))
	r.flow.Log.Info("orders in force", "allowed", allowed, "denied", denied, "flow_paused", now.controls.Paused[""],
		"paused", slices.DeleteFunc(paused, func(topic string) bool { return topic == "" }), "bytes_per_second", now.controls.BytesPerSecond)
}

// demand tells the other workers what this one wants of the limit.
func (r *flowRun) demand() (rest, priority limit.Tally, sharing bool) {
	if r.member.State().Members < 2 || r.flow.Journal.Controls().BytesPerSecond == 0 {
		return rest, priority, false
	}
	for _, lane := range r.pump.Lanes() {
		if lane.Priority {
			priority.Bytes += lane.Bytes
		} else {
			rest.Bytes += lane.Bytes
		}
	}
	rest.Busy, priority.Busy = r.pump.Behind(false), r.pump.Behind(true)
	return rest, priority, true
}
