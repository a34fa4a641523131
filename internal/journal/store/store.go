// Package store reads and writes a flow's journal topic.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

var (
	// ErrNoJournal says that the journal topic does not exist.
	ErrNoJournal = errors.New("no journal")
	// ErrReplaced says that the topic is no longer the one that was opened. The Store is of no more use.
	ErrReplaced = errors.New("the journal was replaced")
)

// Store holds the fold of a journal, as far as it has been read. It is safe for concurrent use, and
// callers that read or write at the same time share requests.
//
// A nil Store stands for the journal of a flow that has never run: it can be read, and is empty.
type Store struct {
	topic *logs.StateTopic
	start int64

	scope         *coalesce.Scope
	reads         *coalesce.Queue[struct{}, struct{}]
	appends       *coalesce.Queue[*[]batch.Record, struct{}]
	announcements *coalesce.Queue[*[]batch.Record, struct{}]
	lists         atomic.Pointer[liveLists]

	mu    sync.RWMutex
	state *journal.State
}

// Open reads a journal to its end, and begins again if that is replaced meanwhile. The Store must be closed
// before the cluster.
func Open(ctx context.Context, cluster *logs.Cluster, topic string) (*Store, error) {
	for {
		if s, err := open(ctx, cluster, topic); !errors.Is(err, ErrReplaced) {
			return s, err
		}
	}
}

func open(ctx context.Context, cluster *logs.Cluster, topic string) (*Store, error) {
	s := &Store{state: journal.NewState(), scope: coalesce.NewScope()}
	s.topic = &logs.StateTopic{Cluster: cluster, Name: topic, KeepsLeader: true, From: s.noteStart, Lost: s.replaced}
	s.reads, s.appends = coalesce.NewQueue(s.scope, s.readToEnd), coalesce.NewQueue(s.scope, s.write)
	s.announcements = coalesce.NewOverlapping(s.scope, announcingWrites, s.write)
	err := s.Sync(ctx)
	if _, exists := s.topic.ID(); err == nil && !exists {
		err = &problem.Problem{
			Kind:   problem.Journal,
			Cause:  fmt.Sprintf("%s has no journal %s, so no worker has run this flow", cluster.Client.Alias, topic),
			Remedy: "start 'kferry run', or check that the file names the right clusters",
			Err:    errors.Join(ErrNoJournal, kerr.UnknownTopicOrPartition),

			Settling: true, // a broker may not have heard of one that was just created
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Refreshed reads a journal to its end, opening it if s is nil or has been replaced. It closes a Store that it does not return.
func (s *Store) Refreshed(ctx context.Context, cluster *logs.Cluster, topic string) (*Store, error) {
	if err := s.Sync(ctx); s != nil && !errors.Is(err, ErrReplaced) {
		return s, err
	}
	s.Close()
	return Open(ctx, cluster, topic)
}

func (s *Store) noteStart(ctx context.Context, p *logs.Partition, _ int64) (_ int64, err error) {
	s.start, err = p.Start(ctx)
	return s.start, err
}

// Close ends the requests that are out.
func (s *Store) Close() {
	if s != nil {
		s.scope.Close()
	}
}

// ID returns the journal topic's id.
func (s *Store) ID() topicid.ID {
	id, _ := s.topic.ID()
	return id
}

// View lends the state as of the last Sync. look must be quick, and must not keep it.
func (s *Store) View(look func(*journal.State)) {
	if s == nil {
		look(journal.NewState())
		return
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	look(s.state)
}

// Get returns what look finds in the state as of the last Sync.
func Get[T any](s *Store, look func(*journal.State) T) (found T) {
	s.View(func(state *journal.State) { found = look(state) })
	return found
}

// Current is journal.State.Current as of the last Sync.
func (s *Store) Current(like journal.Lane) journal.History {
	return Get(s, func(state *journal.State) journal.History { return state.Current(like) })
}

// Sync reads all that was in the journal when it was called.
func (s *Store) Sync(ctx context.Context) (err error) {
	if s != nil {
		_, err = s.reads.Do(ctx, struct{}{})
	}
	return err
}

// History syncs, and returns a lane's history.
func (s *Store) History(ctx context.Context, lane journal.Lane) (journal.History, error) {
	if err := s.Sync(ctx); err != nil {
		return journal.History{}, err
	}
	return s.Known(lane), nil
}

// Known returns a lane's history as of the last Sync.
func (s *Store) Known(lane journal.Lane) journal.History {
	return Get(s, func(state *journal.State) journal.History { return state.History(lane) })
}

// Start returns the journal's first offset when it was opened.
func (s *Store) Start() int64 { return s.start }

// CheckStart fails with ErrReplaced if records that the Store may have read have since been deleted.
func (s *Store) CheckStart(ctx context.Context) error {
	return s.topic.WithLeader(ctx, func(p *logs.Partition) error {
		start, err := p.Start(ctx)
		if err == nil && start > s.start {
			return s.replaced("has lost its oldest records")
		}
		return err
	})
}

func (s *Store) readToEnd(ctx context.Context, _ []struct{}) ([]coalesce.Result[struct{}], error) {
	err := s.topic.Read(ctx, s.apply)
	if err != nil && !errors.Is(err, ErrReplaced) && ctx.Err() == nil {
		err = s.topic.Read(ctx, s.apply) // most likely the leader has moved
	}
	if err == nil {
		err = Get(s, (*journal.State).Err)
	}
	return make([]coalesce.Result[struct{}], 1), err
}

func (s *Store) apply(r batch.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Apply(r.Offset, r.Key, r.Value)
}

func (s *Store) replaced(how string) error {
	return &problem.Problem{
		Kind:   problem.Journal,
		Cause:  fmt.Sprintf("journal %s on %s %s", s.topic.Name, s.topic.Cluster.Client.Alias, how),
		Remedy: "the flow starts again by itself, and says what it needs",
		Err:    ErrReplaced,
	}
}
