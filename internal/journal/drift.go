package journal

import (
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
)

// Drift is the offsets at which a lane that keeps offsets identical has failed to. It covers every time that it
// has, and what lies between. The zero value is none.
type Drift struct {
	From int64 `json:"from"`
	To   int64 `json:"to"` // where copies have their originals' offsets again, or -1
}

// IsOpen reports whether the lane's latest copy is misplaced.
func (d Drift) IsOpen() bool { return d.To < 0 }

// Covers reports whether an offset may mean another record on each side.
func (d Drift) Covers(offset int64) bool { return offset >= d.From && (offset < d.To || d.IsOpen()) }

// Opened adds all offsets from one on.
func (d Drift) Opened(offset int64) Drift {
	if d != (Drift{}) {
		offset = min(offset, d.From)
	}
	return Drift{From: offset, To: -1}
}

// Closed ends an open drift at an offset that has its own record.
func (d Drift) Closed(offset int64) Drift {
	if d.IsOpen() {
		d.To = max(offset, d.From+1)
	}
	return d
}

// DriftedLane is a lane and its drift.
type DriftedLane struct {
	Lane Lane
	Drift
}

// Problem says what the drift means, and what can be done.
func (d DriftedLane) Problem() *problem.Problem {
	extent := fmt.Sprintf("from offset %d on", d.From)
	if !d.IsOpen() {
		extent = fmt.Sprintf("at offsets %d to %d, and is identical again after those", d.From, d.To-1)
	}
	return &problem.Problem{
		Kind:  problem.Offsets,
		Cause: fmt.Sprintf("partition %d of %s differs from its source %s", d.Lane.Partition, d.Lane.Target, extent),
		Remedy: "give a job that has stored such an offset the answer of 'kferry translate', which stays exact. For identical offsets again, " +
			"stop whatever else writes to the copy and, if it holds only copies, delete it, so that it is filled anew",
	}
}

// Drifts returns those of the newest lanes that keep offsets identical, by topic and partition. A copy that
// has grown past its source counts too, since its next record will be misplaced, unless the writers have moved there.
func (s *State) Drifts() (drifts []DriftedLane) {
	for _, lanes := range s.lanes {
		lane := lanes[len(lanes)-1]
		if drift := s.driftOf(lane); drift != (Drift{}) {
			drifts = append(drifts, DriftedLane{lane, drift})
		}
	}
	slices.SortFunc(drifts, func(a, b DriftedLane) int { return compareLanes(a.Lane, b.Lane) })
	return drifts
}

func (s *State) driftOf(lane Lane) (drift Drift) {
	for _, claim := range slices.Backward(s.slots[lane.slot()]) {
		if claim.Lane != lane || !claim.Identical {
			break
		}
		point := claim.Furthest()
		if !drift.IsOpen() {
			drift = point.Drift
		}
		if len(claim.Points) == 0 {
			continue // it may be a stale worker's
		}
		// A lane that has copied nothing may be a standby's, whose target is the original.
		if point.Timestamp != 0 && point.Scanned > point.Source && !s.LastMove(lane.Topic).IsAway() {
			drift = drift.Opened(point.Source)
		}
		break
	}
	return drift
}
