// Package history lists what has been done to a flow and what has happened to it, from its journal.
package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// Entry is one line of a history.
type Entry struct {
	Time time.Time `json:"time"`
	Flow string    `json:"flow"`
	// Kind is the name of a command, or the reason of an event in 'kferry status'.
	Kind      string `json:"kind"`
	User      string `json:"user,omitempty"` // who gave the command, and on which host; empty for what a worker found
	Principal string `json:"principal,omitempty"`
	What      string `json:"what"`
}

// Read returns the histories of some flows as one, oldest first. It needs only their targets.
func Read(ctx context.Context, flows []*flow.Flow) ([]Entry, error) {
	entries := []Entry{}
	for _, f := range flows {
		if err := f.OpenIfRun(ctx, flow.Producer); err != nil {
			return nil, err
		}
		topic := logs.StateTopic{Cluster: f.To.Logs, Name: f.JournalTopic()}
		seen := map[string]bool{} // an action may have been sent twice
		if err := topic.Read(ctx, func(r batch.Record) {
			if a, ok := journal.DecodeAction(r.Key, r.Value); ok && !seen[a.Key()] {
				seen[a.Key()] = true
				entries = append(entries, Entry{Time: time.UnixMilli(a.At).UTC(), Flow: f.Name(), Kind: a.Command, User: a.User, Principal: a.Principal, What: a.What})
			}
		}); err != nil {
			return nil, err
		}
		for _, e := range store.Get(f.Journal, status.AllEvents) {
			entries = append(entries, Entry{Time: e.Time, Flow: f.Name(), Kind: e.Reason, What: fmt.Sprintf("%s partition %d: %s", e.Topic, e.Partition, e.Message)})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return entries, nil
}
