package pump

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	// So many lanes resume at a time. One that takes longer than resumeTurn, as on a dead broker or a
	// far one, goes on without its place.
	resumePlaces = 512
	resumeTurn   = 500 * time.Millisecond
)

// resumeAside resumes on a goroutine of its own. A resume needs a deep stack, which thousands of drivers
// should neither hold all at once nor keep afterwards.
func (d *driver) resumeAside(ctx context.Context) (t *turn, err error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case d.pump.resuming <- struct{}{}:
	}
	leave := sync.OnceFunc(func() { <-d.pump.resuming })
	defer leave()
	defer time.AfterFunc(resumeTurn, leave).Stop()
	var aside sync.WaitGroup
	aside.Go(func() { t, err = d.resume(ctx) })
	aside.Wait()
	return t, err
}

// resume finds both leaders and the lane's position, and begins a turn.
func (d *driver) resume(ctx context.Context) (*turn, error) {
	p := d.pump
	if !p.Leased() {
		return nil, errNoLease(&p.Flow.Flow)
	}
	source, err := p.Flow.From.Logs.Partition(ctx, d.name.Topic, d.name.Partition)
	if err != nil {
		return nil, err
	}
	target, err := p.Flow.To.Logs.Partition(ctx, d.name.Target, d.name.Partition)
	if err != nil && p.Missing != nil {
		if why := p.Missing(d.name.Topic); why != nil {
			err = why
		}
	}
	if err != nil {
		return nil, err
	}
	settings, err := d.settings(ctx, source, target)
	if err != nil {
		return nil, err
	}
	failover := p.lastFailover()
	stranding, err := d.stranding(ctx, source, target)
	if err != nil {
		return nil, err
	}
	settings.Stranded = stranding.PassTo
	env := lane.Env{
		Source: source, Target: logs.Target{Partition: target}, Journal: p.Journal, Now: time.Now, Nonce: rand.Uint64, Leased: p.Leased,
		Padder: pacedPadder{logs.Padder{Partition: target, Admin: p.Flow.To.Admin}, d},
		Fetch:  source.FetchAt(settings.Filter.Isolation()), FetchTarget: target.FetchAt(settings.Filter.Isolation()),
	}
	copier, losses, err := lane.Resume(ctx, env, settings, d.lesson)
	if err != nil {
		return nil, err
	}
	p.logLosses(losses...)
	if p.lastFailover() != failover { // Resume has read the journal to its end
		return nil, errFailedOver
	}
	return &turn{
		driver: d, copier: copier, env: env, settings: settings, source: source, target: target, wake: make(chan struct{}, 1),
		stranding: stranding, failover: failover,
		replica: source.Leader, racked: p.Flow.Consumer.Rack != "" && time.Now().After(d.leaderUntil),
	}, nil
}

func (d *driver) settings(ctx context.Context, source, target *logs.Partition) (settings lane.Settings, err error) {
	p := d.pump
	id := flow.LaneOf(source, target)
	d.mu.Lock()
	d.status.Lane, d.status.Replicas, d.status.InSync = id, target.Replicas, target.InSync
	d.mu.Unlock()
	if err := d.admit(ctx, id); err != nil {
		return settings, err
	}

	limits, err := p.limits.Do(ctx, target.Topic)
	if err != nil {
		return settings, err
	}
	settings = lane.Settings{
		Lane: id, Filter: p.Flow.RecordFilter(id.Topic), Skips: p.controls.Load().Skips[id],
		SkipRefused: p.Flow.SkipRefused, Purged: p.Flow.Purged.Passes(id.Topic), MaxBytes: limits.maxBytes, RecordBytes: p.Budget.largestRecord(), TargetCodec: limits.codec,
		Identical: p.Flow.KeepsOffsets(id.Topic, id.Target), MaxHole: p.Flow.MaxHole(), ResetRemedy: p.Flow.ResetRemedy(),
		SkipRemedy: func(offset int64) string {
			return fmt.Sprintf("leave it out with 'kferry skip %s --topic %s --partition %d --offset %d'", p.Flow.Flags(), id.Topic, id.Partition, offset)
		},
		Start: func(ctx context.Context, targetUsed bool) (int64, error) {
			return p.start(ctx, source, target, settings.Filter, targetUsed)
		},
	}
	if codec, ok := batch.ParseCodec(p.Flow.Compression); ok {
		settings.Codec = &codec
	}
	if p.MayWrite != nil {
		if err := p.MayWrite(ctx, id); err != nil {
			return settings, err
		}
	}
	if schemas := d.schemas(); schemas != nil {
		if err := schemas.Admit(ctx, id.Topic); err != nil {
			return settings, err
		}
	}
	if p.Provenance != nil {
		if err := p.Provenance.Admit(ctx, id.Topic, func(ctx context.Context) (bool, error) { return p.isAtLeastOnce(ctx, target) }); err != nil {
			return settings, err
		}
		settings.Filter.Echoes = p.Provenance.Echoes(id.Topic)
		settings.Padded = func(ctx context.Context, from int64) (int64, error) { return p.Provenance.Padded(ctx, id, from) }
	}
	if settings.Unfenced, err = p.Flow.To.Logs.IsUnfenced(ctx, p.Flow.JournalTopic()); err != nil {
		return settings, err
	}
	if p.Inherited != nil {
		settings.Inherited, err = p.Inherited(ctx, id)
	}
	return settings, err
}

func (d *driver) admit(ctx context.Context, id journal.Lane) error {
	if d.pump.Admit == nil {
		return nil
	}
	var last error
	d.mu.Lock()
	hasRecord := d.hasRecord
	if d.status.Problem != nil {
		last = d.status.Problem
	}
	d.mu.Unlock()
	standsBy, err := d.pump.Admit(ctx, id, hasRecord, last)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.standsBy, d.hasRecord = standsBy, hasRecord && err != nil
	return err
}

// isAtLeastOnce reports whether a target partition denies reads or idempotent writes.
func (p *Pump) isAtLeastOnce(ctx context.Context, target *logs.Partition) (bool, error) {
	if _, err := (logs.Target{Partition: target}).Producers(ctx); errors.Is(err, batch.ErrUnreadable) {
		return true, nil
	}
	producer, err := p.Journal.Producer(ctx, 0)
	return producer == batch.NoProducer, err
}
