package demo

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const trafficTick = 50 * time.Millisecond

// writeUntil writes each topic's records, in slow waves. It writes some even if ctx has ended.
func (s *site) writeUntil(ctx context.Context) error {
	ticker := time.NewTicker(trafficTick)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		var records, paid []*kgo.Record
		for i, t := range topics {
			phase := float64(tick)*trafficTick.Seconds()/float64(4+i+len(t.rates)) + float64(i)
			for range int(t.rates[s.name] * trafficTick.Seconds() * (1 + 0.35*math.Sin(phase) + 0.1*rand.Float64())) {
				if t.name == payments {
					paid = append(paid, s.event(t))
				} else {
					records = append(records, s.event(t))
				}
			}
		}
		if err := errors.Join(s.write(ctx, s.client, records...), s.pay(ctx, paid)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (s *site) event(t topic) *kgo.Record {
	customer := rand.Int32N(10_000)
	return &kgo.Record{
		Topic: t.name, Partition: customer % t.partitions, Key: fmt.Appendf(nil, "customer-%d", customer),
		Value:   fmt.Appendf(nil, `{"kind":%q,"id":"%016x","customer":%d,"cents":%d,"site":%q}`, t.name, rand.Uint64(), customer, rand.IntN(50_000), s.name),
		Headers: []kgo.RecordHeader{{Key: "site", Value: []byte(s.name)}},
	}
}

func (s *site) writeLargeInvoice(ctx context.Context) error {
	scan := make([]byte, largeInvoice)
	_, _ = cryptorand.Read(scan) // it never fails, and what it gives does not compress
	return s.write(ctx, s.client, &kgo.Record{Topic: invoices, Key: []byte("scanned"), Value: scan})
}

func (s *site) pay(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	return errors.Join(s.payer.BeginTransaction(), s.write(ctx, s.payer, records...), s.payer.EndTransaction(context.WithoutCancel(ctx), kgo.TryCommit))
}

// write is never cut short, so that the counts are exact.
func (s *site) write(ctx context.Context, client *kgo.Client, records ...*kgo.Record) error {
	for _, result := range client.ProduceSync(context.WithoutCancel(ctx), records...) {
		if result.Err != nil {
			return result.Err
		}
		s.counts[result.Record.Topic].Add(1)
	}
	return nil
}

// group stands for a consumer group: all that kferry sees of one is its commits.
type group struct {
	name   string
	topics []string
	pace   float64 // the share of its backlog that it reads in a second
}

var groups = []group{
	{"billing", []string{payments, "orders"}, 1},
	{"archive", []string{invoices}, 1},
	{"analytics", []string{"clicks"}, 0.04},
}

// consumeUntil commits once a second, toward what had been written a second before.
func (s *site) consumeUntil(ctx context.Context, g group) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var committed kadm.Offsets
	for {
		ends := s.ends(ctx, g.topics...)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		for _, end := range ends {
			at, _ := committed.Lookup(end.Topic, end.Partition)
			committed.Add(kadm.Offset{Topic: end.Topic, Partition: end.Partition, At: at.At + int64(float64(end.At-at.At)*g.pace), LeaderEpoch: -1})
		}
		if err := s.admin.CommitAllOffsets(ctx, g.name, committed); err != nil && ctx.Err() == nil {
			return err
		}
	}
}
