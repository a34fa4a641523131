package pump

import (
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
)

// State is what a lane is doing. States appear in JSON and in metric labels, so they never change.
type State string

// The states of a lane.
const (
	Starting State = "starting"
	Padding  State = "padding"
	Copying  State = "copying"
	Idle     State = "idle"
	Paused   State = "paused"
	Blocked  State = "blocked"
)

// idleAfter is how long a lane that is caught up still counts as copying.
const idleAfter = 5 * time.Second

// LaneStatus is a lane at one moment.
type LaneStatus struct {
	Priority bool         // its topic goes first
	Lane     journal.Lane // its ids are zero until its topics have been found
	State    State
	Problem  *problem.Problem // if it is blocked
	Since    time.Time        // when it was last started, paused, blocked or set going

	Point   journal.Point // acknowledged; zero until the first resume
	Waiting int64         // the timestamp of the oldest batch fetched and not acknowledged, or 0

	Padding PaddingProgress // set in that state

	// Counters since the lane was assigned to this worker.
	Assigned       time.Time
	Records, Bytes uint64
	Latency        Latency
	Delivered      time.Time // when the last batch was acknowledged

	Replicas, InSync int              // of the target partition, at the last resume
	AtLeastOnce      *problem.Problem // why a crash can cause duplicates, if it can
}

// Latency is the time from each batch's timestamp to its acknowledgement. Sum and Count are counters.
// Min and Max cover the last ten to twenty seconds in which there were batches.
type Latency struct {
	Sum      time.Duration
	Count    uint64
	Min, Max time.Duration

	period   int64
	min, max time.Duration // within the period
}

func (s *LaneStatus) count(delivery lane.Delivery, now time.Time) {
	s.Records, s.Bytes, s.Delivered = s.Records+uint64(delivery.Records), s.Bytes+uint64(delivery.Bytes), now
	if delivery.Timestamp < 0 {
		return
	}
	l, latency := &s.Latency, max(now.Sub(time.UnixMilli(delivery.Timestamp)), 0)
	if period := now.Unix() / 10; period != l.period {
		l.Min, l.Max = l.min, l.max
		if period != l.period+1 {
			l.Min, l.Max = latency, latency
		}
		l.period, l.min, l.max = period, latency, latency
	}
	l.min, l.max = min(l.min, latency), max(l.max, latency)
	l.Sum, l.Count, l.Min, l.Max = l.Sum+latency, l.Count+1, min(l.Min, latency), max(l.Max, latency)
}

// Lanes returns the status of every assigned lane, in no order.
func (p *Pump) Lanes() []LaneStatus { return p.AppendLanes(nil) }

// AppendLanes is Lanes for a caller that reuses its slice.
func (p *Pump) AppendLanes(lanes []LaneStatus) []LaneStatus {
	drivers, now := p.allDrivers(), time.Now()
	lanes = slices.Grow(lanes, len(drivers))
	for _, d := range drivers {
		lanes = append(lanes, d.snapshot(now))
	}
	return lanes
}

func (d *driver) snapshot(now time.Time) LaneStatus {
	d.mu.Lock()
	defer d.mu.Unlock()
	status := d.status
	if t := d.turn; t != nil {
		status.Point = t.copier.Progress()
		status.Waiting, _ = t.copier.Waiting()
		if status.State == Copying && t.copier.CaughtUp() && now.Sub(status.Delivered) > idleAfter {
			status.State = Idle
		} else if status.State == Copying && status.Padding.Left > lane.LeastFilled && status.Padding.Seconds > 0 {
			status.State = Padding
		}
	}
	if status.State != Padding {
		status.Padding = PaddingProgress{}
	}
	return status
}
