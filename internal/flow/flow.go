// Package flow is the one way to open a flow. It answers what the worker and the commands all ask: which
// topics the flow copies, what its journal and those of its neighbours say, and where each lane stands.
package flow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
)

// Role is a set of a flow's four clients. Each has its own settings, and so may have its own rights.
type Role uint8

// The roles.
const (
	Consumer    Role = 1 << iota // reads records on the source
	SourceAdmin                  // describes topics, ACLs and groups there
	Producer                     // writes and reads records on the target, the journal's too
	TargetAdmin                  // creates topics and ACLs there, and handles groups

	OnSource = Consumer | SourceAdmin
	OnTarget = Producer | TargetAdmin
)

// Each yields the single roles of a set.
func (r Role) Each(yield func(Role) bool) {
	for role := Consumer; role <= TargetAdmin; role <<= 1 {
		if r&role != 0 && !yield(role) {
			return
		}
	}
}

// Side is one of a flow's clusters. A field is nil until its role has been connected.
type Side struct {
	Logs  *logs.Cluster
	Admin *kafka.Client
}

// Flow is one flow of a file, with its clients and its journal. The worker and every command work on one.
//
// Connect, Identify and the methods that open the journal change it, and must not run beside any other call.
// All else is safe for concurrent use. Whoever needs a journal of their own takes a Fork.
type Flow struct {
	config.Flow
	File     *config.File
	Log      *slog.Logger
	From, To Side
	Journal  *store.Store     // nil until it has been read, and while the flow has none
	Clusters journal.Identity // the ids that Identify has found

	owned Role // the clients that Close closes
}

// New returns a flow that has no client yet. It must be closed.
func New(file *config.File, settings config.Flow, log *slog.Logger) *Flow {
	return &Flow{Flow: settings, File: file, Log: log}
}

// Fork returns a flow that shares these clients, and has no journal yet. It must be closed first.
func (f *Flow) Fork() *Flow {
	return &Flow{Flow: f.Flow, File: f.File, Log: f.Log, From: f.From, To: f.To, Clusters: f.Clusters}
}

// SettingsOf returns how a single role connects.
func (f *Flow) SettingsOf(role Role) config.Client {
	return map[Role]config.Client{Consumer: f.Consumer, SourceAdmin: f.SourceAdmin, Producer: f.Producer, TargetAdmin: f.TargetAdmin}[role]
}

// Client returns the client of a single role, or nil if that has not been connected.
func (f *Flow) Client(role Role) *kafka.Client {
	side := f.side(role)
	switch {
	case role&(SourceAdmin|TargetAdmin) != 0:
		return side.Admin
	case side.Logs != nil:
		return side.Logs.Client
	}
	return nil
}

// Clients yields those that have been connected.
func (f *Flow) Clients(yield func(*kafka.Client) bool) {
	for role := range (OnSource | OnTarget).Each {
		if client := f.Client(role); client != nil && !yield(client) {
			return
		}
	}
}

func (f *Flow) side(role Role) *Side {
	if role&OnSource != 0 {
		return &f.From
	}
	return &f.To
}

// Connect makes the clients of those roles that have none. It reads their key files, and does not touch
// the network. The settings of other roles are not used, so a command may run where their keys are missing.
func (f *Flow) Connect(roles Role) error {
	for role := range roles.Each {
		if f.Client(role) != nil {
			continue
		}
		client, err := kafka.Open(f.SettingsOf(role), f.Log)
		if err != nil {
			return err
		}
		f.owned |= role
		if role&(SourceAdmin|TargetAdmin) != 0 {
			f.side(role).Admin = client
		} else {
			f.side(role).Logs = logs.New(client)
		}
	}
	return nil
}

// Close closes the journal, and the clients that this flow has made.
func (f *Flow) Close() {
	f.Journal.Close()
	for role := range f.owned.Each {
		if role&(Consumer|Producer) != 0 {
			f.side(role).Logs.Close()
		}
		f.Client(role).Close()
	}
}

// Identify asks both clusters for their ids. From then on, no partition of another cluster is taken for theirs.
func (f *Flow) Identify(ctx context.Context) (err error) {
	if f.Clusters.SourceCluster, err = f.From.Logs.Pin(ctx); err != nil {
		return err
	}
	f.Clusters.TargetCluster, err = f.To.Logs.Pin(ctx)
	return err
}

// SettleTime is how long a command waits for brokers that are starting or electing leaders, as they often
// are when consumers have to move.
const SettleTime = 15 * time.Second

// Open connects some roles, the producer among them, and reads the journal, which has to exist.
func (f *Flow) Open(ctx context.Context, roles Role) error {
	if err := f.Connect(roles | Producer); err != nil {
		return err
	}
	return kafka.Patience{Limit: SettleTime}.Do(ctx, func() error { return f.RequireJournal(ctx) })
}

// OpenIfRun is Open for a flow that may never have run, and so have no journal. It does not wait for brokers.
func (f *Flow) OpenIfRun(ctx context.Context, roles Role) error {
	if err := f.Connect(roles | Producer); err != nil {
		return err
	}
	return f.ReadJournal(ctx)
}

// RequireJournal reads the journal to its end. It opens one that is not open yet, or has been replaced.
func (f *Flow) RequireJournal(ctx context.Context) (err error) {
	f.Journal, err = f.Journal.Refreshed(ctx, f.To.Logs, f.JournalTopic())
	return err
}

// ReadJournal is RequireJournal for a flow that may never have run.
func (f *Flow) ReadJournal(ctx context.Context) error {
	if err := f.RequireJournal(ctx); !errors.Is(err, store.ErrNoJournal) {
		return err
	}
	return nil
}

// CreateJournal makes the journal's topic, unless it exists.
func (f *Flow) CreateJournal(ctx context.Context) error {
	if err := f.Connect(TargetAdmin); err != nil {
		return err
	}
	_, err := f.To.Admin.EnsureTopic(ctx, JournalSpec(f.Flow))
	return err
}

// RequireSameSource fails if the journal is about another source than the cluster with this id.
func (f *Flow) RequireSameSource(id string) error {
	recorded := store.Get(f.Journal, (*journal.State).Clusters).SourceCluster
	if recorded == "" || recorded == id {
		return nil
	}
	return &problem.Problem{
		Kind:   problem.Config,
		Cause:  fmt.Sprintf("flow %s has copied from cluster id %s, and %s has the id %s", f.Name(), recorded, f.Source, id),
		Remedy: "correct " + f.Source + ".bootstrap.servers",
	}
}
