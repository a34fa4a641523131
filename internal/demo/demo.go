// Package demo runs the real engine between two clusters that live in this process, with made-up traffic
// and a fault, and then compares both sides.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/inspect/verify"
	"github.com/kferry/kferry/internal/worker"
)

// settings is the MirrorMaker 2 file that the demo runs, but for its addresses.
const settings = `
clusters = east, west
east.bootstrap.servers = %s
west.bootstrap.servers = %s

replication.policy.class = org.apache.kafka.connect.mirror.IdentityReplicationPolicy
replication.factor = 1
checkpoints.topic.replication.factor = 1
offset.storage.replication.factor = 1
emit.heartbeats.enabled = false
emit.checkpoints.interval.seconds = 1
refresh.groups.interval.seconds = 1

east->west.enabled = true
east->west.topics = orders, payments, clicks, invoices
east->west.kferry.offsets = identical
east->west.kferry.offsets.topics = payments
east->west.sync.group.offsets.enabled = true
east->west.sync.group.offsets.interval.seconds = 1

west->east.enabled = true
west->east.topics = orders, inventory
`

// drainTimeout is only reached if the engine is at fault.
const drainTimeout = time.Minute

// Demo is two clusters and a worker between them.
type Demo struct {
	east, west *site
	file       *config.File
	worker     *worker.Worker
	log        *slog.Logger
}

// Result is how both sides compare at the end.
type Result struct {
	Records     int64 `json:"records"`     // found equal on both sides
	Differences int   `json:"differences"` // lanes that differ
	// Written is more than Records once retention has removed the oldest.
	Written  int64    `json:"-"`
	Findings []string `json:"-"` // about those lanes
}

// New starts the clusters. The Demo must be closed.
func New(ctx context.Context, log *slog.Logger) (_ *Demo, err error) {
	d := &Demo{log: log}
	defer func() {
		if err != nil {
			d.Close()
			err = fmt.Errorf("cannot set the demo up: %w", err)
		}
	}()
	if d.east, err = openSite(ctx, east); err != nil {
		return nil, err
	}
	if d.west, err = openSite(ctx, west); err != nil {
		return nil, err
	}
	if d.file, err = config.Parse("demo.properties", fmt.Appendf(nil, settings, d.east.address(), d.west.address()), config.Options{}); err != nil {
		return nil, err
	}
	d.worker, err = worker.New(d.file, log)
	return d, err
}

// Close stops the clusters, and so loses their records.
func (d *Demo) Close() {
	if d.worker != nil {
		d.worker.Close()
	}
	d.east.close()
	d.west.close()
}

// Addresses returns where Kafka clients can reach the two clusters.
func (d *Demo) Addresses() (eastAddress, westAddress string) {
	return d.east.address(), d.west.address()
}

// Monitors returns the view of each flow.
func (d *Demo) Monitors() []*status.Monitor { return d.worker.Monitors() }

// Run writes records for a while, or until ctx ends. Either way it then lets the copy catch up and
// compares both sides. It calls tell from one goroutine.
func (d *Demo) Run(ctx context.Context, duration time.Duration, tell func(Event)) (Result, error) {
	lasting := context.WithoutCancel(ctx)
	copying, stopCopying := context.WithCancel(lasting)
	defer stopCopying()
	engine, copying := errgroup.WithContext(copying)
	engine.Go(func() error { return d.worker.Run(copying) })

	playing, stopPlaying := context.WithTimeout(copying, duration)
	defer stopPlaying()
	defer context.AfterFunc(ctx, stopPlaying)()
	s := newStory(d, duration, tell)
	err := s.play(playing)
	if err == nil {
		err = s.finish(copying)
	}
	stopCopying()
	if err = errors.Join(engine.Wait(), err); err != nil {
		return Result{}, err
	}
	return d.compare(lasting)
}

// drain waits until each topic holds as many records as were written to it anywhere.
func (d *Demo) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	for _, s := range []*site{d.east, d.west} {
		for _, topic := range topics {
			want := d.east.written(topic.name) + d.west.written(topic.name)
			if topic.name == payments { // whose markers take offsets on both sides
				want = d.east.size(ctx, payments)
			}
			for size := s.size(ctx, topic.name); size < want; size = s.size(ctx, topic.name) {
				if !wait.For(ctx, 20*time.Millisecond) {
					return fmt.Errorf("topic %s on %s has not got its %d records; --log-level info shows why", topic.name, s.name, want)
				}
			}
		}
	}
	return nil
}

func (d *Demo) compare(ctx context.Context) (Result, error) {
	var flows []*flow.Flow
	for _, settings := range d.file.Flows {
		f := flow.New(d.file, settings, d.log)
		defer f.Close()
		flows = append(flows, f)
	}
	report, err := verify.Run(ctx, flows, verify.Options{})
	result := Result{Records: report.Records, Differences: report.Differences}
	for _, topic := range topics {
		result.Written += d.east.written(topic.name) + d.west.written(topic.name)
	}
	for _, lane := range report.Lanes {
		if lane.Problem != nil {
			return result, lane.Problem
		}
		if lane.Difference != nil {
			result.Findings = append(result.Findings, fmt.Sprintf("%s->%s %s partition %d: %v", lane.Source, lane.Target, lane.Topic, lane.Partition, lane.Difference))
		}
	}
	return result, err
}
