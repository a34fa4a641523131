package lane

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Env is the world as one lane sees it.
type Env struct {
	Source  Source
	Target  Target
	Journal Journal
	Padder  Padder
	// Fetch is Source.Read at the isolation level of the lane's filter.
	Fetch func(ctx context.Context, offset int64) (batch.Fetch, error)
	// FetchTarget is the same on the target. Like Padder, it is only for identical offsets.
	FetchTarget func(ctx context.Context, offset int64) (batch.Fetch, error)
	Now         func() time.Time
	Nonce       func() uint64
	Leased      func() bool
}

// Reader reads a partition.
type Reader interface {
	// Read returns batches from the one that holds offset, or else the next, up to the high watermark
	// at most. Batches of open and aborted transactions are among them. It never waits for more,
	// and returns no batch only if the log has none there.
	Read(ctx context.Context, offset int64) (batch.Fetch, error)
}

// Source is the source partition under one leader. Every call fails once the leader has changed.
type Source interface {
	Reader
	LeaderEpoch() int32
	// Bounds ends at the high watermark.
	Bounds(ctx context.Context) (batch.Bounds, error)
	// EpochEnd returns the highest leader epoch up to the given one that the leader knows, and the
	// offset after it. Both are -1 if it knows none.
	EpochEnd(ctx context.Context, epoch int32) (known int32, end int64, err error)
}

// Target is the target partition. Read and Producers fail with ErrUnreadable if kferry may only write.
type Target interface {
	Reader
	// Settle notes the log's end, and returns once the high watermark has reached it.
	Settle(ctx context.Context) (batch.Bounds, error)
	// Producers returns what the leader remembers of each producer, replicated or not.
	Producers(ctx context.Context) ([]batch.ProducerState, error)
}

// Padder uses up offsets of the target partition. After an error a write may still land, at any time.
type Padder interface {
	// LogEnd returns the offset that the next write would get.
	LogEnd(ctx context.Context) (int64, error)
	// Padders is Target.Producers for those that write padding. It fails if they cannot be listed.
	Padders(ctx context.Context) ([]batch.ProducerState, error)
	// Mark returns once the markers are replicated.
	Mark(ctx context.Context, markers batch.Markers) error
	// Fill is Mark for a batch of filler, and returns its offset.
	Fill(ctx context.Context, filler batch.Batch) (int64, error)
	// DeleteBefore moves the log's start, or fails with ErrUndeletable.
	DeleteBefore(ctx context.Context, offset int64) error
}

// Journal is the flow's journal.
type Journal interface {
	// History reads the journal to its end.
	History(ctx context.Context, lane journal.Lane) (journal.History, error)
	// Append sends the records once, in order. After an error they may still land, at any time.
	Append(ctx context.Context, records ...journal.Record) error
	// Announce is Append for pending batches, which take memory until it returns.
	Announce(ctx context.Context, pendings ...journal.Record) error
	// Producer returns the flow's producer id for a generation, once the journal has it.
	Producer(ctx context.Context, generation int64) (int64, error)
}
