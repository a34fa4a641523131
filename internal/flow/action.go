package flow

import (
	"context"
	"math/rand/v2"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
)

// Action returns the record that the user who runs this process has done something to the flow.
func (f *Flow) Action(command, what string) journal.Action {
	name := strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return journal.Action{At: time.Now().UnixMilli(), Nonce: rand.Uint64(), Command: command, What: what, User: name, Principal: f.To.Logs.Client.Principal()}
}

// Store writes records that may be sent twice, unlike a claim, and reads them back. It creates the journal
// of a flow that has never run.
func (f *Flow) Store(ctx context.Context, records ...journal.Record) error {
	if len(records) == 0 {
		return nil
	}
	if f.Journal == nil {
		if err := f.CreateJournal(ctx); err != nil {
			return err
		}
	}
	return kafka.Patience{Limit: SettleTime, NewTopic: true}.Do(ctx, func() error {
		if f.Journal == nil {
			if err := f.RequireJournal(ctx); err != nil {
				return err
			}
		}
		if err := f.Journal.Append(ctx, records...); err != nil {
			return err
		}
		return f.Journal.Sync(ctx)
	})
}
