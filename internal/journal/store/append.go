package store

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// announcingWrites is how many writes of pending batches may be out. Those batches take memory until they are on
// record, so they should not wait for another lane's round trip as well as their own.
const announcingWrites = 3

// Append writes records in order, with acks=all. It never sends one twice, which is what makes a claim
// safe: after an error they may or may not land, even much later. View shows them after a Sync.
func (s *Store) Append(ctx context.Context, records ...journal.Record) error {
	return enqueue(ctx, s.appends, records)
}

// Announce is Append for pending batches, and may overtake other writes.
func (s *Store) Announce(ctx context.Context, pendings ...journal.Record) error {
	return enqueue(ctx, s.announcements, pendings)
}

func enqueue(ctx context.Context, queue *coalesce.Queue[*[]batch.Record, struct{}], records []journal.Record) error {
	if len(records) == 0 {
		return nil
	}
	encoded := make([]batch.Record, len(records))
	now := time.Now().UnixMilli()
	for i, record := range records {
		key, value, err := journal.Encode(record)
		if err != nil {
			return err
		}
		encoded[i] = batch.Record{Timestamp: now, Key: key, Value: value}
	}
	_, err := queue.Do(ctx, &encoded)
	return err
}

func (s *Store) write(ctx context.Context, appends []*[]batch.Record) ([]coalesce.Result[struct{}], error) {
	var records []batch.Record
	for _, some := range appends {
		records = append(records, *some...)
	}
	return make([]coalesce.Result[struct{}], len(appends)), s.topic.Append(ctx, records...)
}
