package pump

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// PaddingProgress is how far a lane is from the offset at which it can go on copying.
type PaddingProgress struct {
	Left    int64   // offsets
	Seconds float64 // at its pace so far; 0 until that is known

	began     time.Time
	beganWith int64
}

func (p *PaddingProgress) note(left int64, now time.Time) {
	switch {
	case left == 0 || left > p.Left:
		*p = PaddingProgress{Left: left, began: now, beganWith: left}
	case left < p.beganWith:
		p.Left, p.Seconds = left, now.Sub(p.began).Seconds()*float64(left)/float64(p.beganWith-left)
	}
}

// fill takes an empty target to its source's start. It reports whether the turn, which has not begun, was used up.
func (d *driver) fill(ctx context.Context, t *turn) (used bool, err error) {
	filler := t.copier.Filler()
	if filler == nil {
		return false, nil
	}
	from := filler.At
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.status.Padding = (PaddingProgress{}); d.status.State == Padding {
			d.enter(Starting, nil)
		}
	}()
	for !d.paused() {
		bytes, err := filler.Step(ctx, t.env)
		if bytes == 0 || err != nil {
			return err != nil || filler.At != from, err
		}
		d.mu.Lock()
		d.enter(Padding, nil)
		d.status.Padding.note(filler.To-filler.At, time.Now())
		d.trouble, d.status.Point = failureRun{}, t.copier.Progress()
		d.mu.Unlock()
		// The filler is on show until the next step deletes it, so the time is made up for only after the last.
		if d.spend(bytes); filler.At < filler.To {
			if _, err := d.pacer().wait(ctx, 1); err != nil {
				return true, err
			}
		}
	}
	return true, nil
}

func (d *driver) pacer() *pacer {
	if d.priority {
		return &d.pump.priorityPacer
	}
	return &d.pump.pacer
}

// pacedPadder holds markers to the flow's limit.
type pacedPadder struct {
	lane.Padder
	driver *driver
}

func (p pacedPadder) Mark(ctx context.Context, markers batch.Markers) error {
	err := p.Padder.Mark(ctx, markers)
	if p.driver.spend(markers.Count * batch.MarkerBytes); err == nil && markers.Count > 1 {
		_, err = p.driver.pacer().wait(ctx, 1)
	}
	return err
}

// followPadding notes how a turn stands after a task. The driver's lock is held.
func (t *turn) followPadding() {
	d, left := t.driver, t.copier.PaddingLeft()
	if left < d.status.Padding.Left {
		t.progressed = true
	}
	d.status.Padding.note(left, time.Now())
	drift := t.copier.Progress().Drift
	if drift.IsOpen() && !d.drifted {
		p := journal.DriftedLane{Lane: t.settings.Lane, Drift: drift}.Problem()
		d.pump.Flow.Log.Warn("offsets have drifted", "topic", d.name.Topic, "partition", d.name.Partition, "kind", p.Kind, "cause", p.Cause, "remedy", p.Remedy)
	}
	d.drifted = drift.IsOpen()
}
