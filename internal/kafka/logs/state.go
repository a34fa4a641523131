package logs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

// ErrShortRead says that the readable part of a log ended before its high watermark, as behind an open transaction.
var ErrShortRead = errors.New("its last records cannot be read yet")

// agreeTime is how long brokers are given to agree on whether a topic exists.
const agreeTime = 3 * time.Second

// StateTopic is a partition in which kferry or MirrorMaker 2 keeps state. Each Read goes on from where the
// last one stopped, so a caller folds the records into what it has. Reads must not overlap; writes may.
type StateTopic struct {
	Cluster   *Cluster
	Name      string
	Index     int32
	Isolation batch.Isolation
	// KeepsLeader spares each Read a metadata request. A topic that was replaced then shows only once it differs in length.
	KeepsLeader bool
	// From, if set, says where a first Read begins. Otherwise it begins at the log's start.
	From func(ctx context.Context, p *Partition, end int64) (int64, error)
	// Lost, if set, is told that the records read so far are gone, and how. Unless it fails, reading begins afresh.
	Lost func(how string) error

	mu     sync.Mutex
	leader *Partition // nil after an error
	id     topicid.ID
	found  bool   // the topic with that id
	next   *int64 // nil before a first Read
}

// Read visits the records that are new. A topic that does not exist has none.
func (t *StateTopic) Read(ctx context.Context, visit func(batch.Record)) error {
	// While a topic is created or deleted, one broker may list it and its leader not know it.
	unknown := func(err error) bool {
		return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
	}
	return kafka.Patience{Limit: agreeTime, Only: unknown}.Do(ctx, func() error { return t.read(ctx, visit) })
}

func (t *StateTopic) read(ctx context.Context, visit func(batch.Record)) error {
	if !t.KeepsLeader {
		t.setLeader(nil)
	}
	p, err := t.findLeader(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	}
	if err == nil {
		err = t.readOn(ctx, p, visit)
	}
	if err != nil {
		t.setLeader(nil)
	}
	return err
}

func (t *StateTopic) readOn(ctx context.Context, p *Partition, visit func(batch.Record)) error {
	// Unlike a fetch, this fails while a new leader's high watermark is behind.
	end, err := p.End(ctx, batch.Uncommitted)
	if err != nil {
		return err
	}
	if t.next != nil && end < *t.next {
		if err := t.lose("has lost records, as after an unclean election"); err != nil {
			return err
		}
	}
	if t.next == nil {
		first, err := t.beginning(ctx, p, end)
		if err != nil {
			return err
		}
		t.next = &first
	}
	*t.next, err = p.Records(ctx, *t.next, end, t.Isolation, visit)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		var start int64 // which compaction or retention has moved
		if start, err = p.Start(ctx); err == nil {
			*t.next, err = p.Records(ctx, max(start, *t.next), end, t.Isolation, visit)
		}
	}
	if err == nil && *t.next < end {
		err = fmt.Errorf("topic %s on %s: %w", t.Name, t.Cluster.Client.Alias, ErrShortRead)
	}
	return err
}

func (t *StateTopic) beginning(ctx context.Context, p *Partition, end int64) (int64, error) {
	if t.From != nil {
		return t.From(ctx, p, end)
	}
	return p.Start(ctx)
}

// Rewind makes the next Read a first one.
func (t *StateTopic) Rewind() { t.next = nil }

func (t *StateTopic) lose(how string) error {
	if t.Lost != nil {
		if err := t.Lost(how); err != nil {
			return err
		}
	}
	t.Rewind()
	return nil
}

// ID returns the topic's id, and whether the topic existed when it was last looked up.
func (t *StateTopic) ID() (id topicid.ID, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.id, t.found
}

// Append is Partition.Append.
func (t *StateTopic) Append(ctx context.Context, records ...batch.Record) error {
	return t.WithLeader(ctx, func(p *Partition) error { return p.Append(ctx, records...) })
}

// WithLeader calls use with the partition, which is looked up afresh after an error.
func (t *StateTopic) WithLeader(ctx context.Context, use func(*Partition) error) error {
	p, err := t.findLeader(ctx)
	if err == nil {
		err = use(p)
	}
	if err != nil {
		t.setLeader(nil)
	}
	return err
}

func (t *StateTopic) findLeader(ctx context.Context) (*Partition, error) {
	t.mu.Lock()
	known := t.leader
	t.mu.Unlock()
	if known != nil {
		return known, nil
	}
	p, err := t.Cluster.Partition(ctx, t.Name, t.Index)
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.found && (p == nil || p.TopicID != t.id) {
		if err := t.lose("was deleted"); err != nil {
			return nil, err
		}
	}
	t.leader, t.found = p, p != nil
	if t.found {
		t.id = p.TopicID
	}
	return p, err
}

func (t *StateTopic) setLeader(p *Partition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leader = p
}

// Clearing returns a Lost for a caller who folds the records into a map.
func Clearing[M ~map[K]V, K comparable, V any](state M) func(string) error {
	return func(string) error {
		clear(state)
		return nil
	}
}
