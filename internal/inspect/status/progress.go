package status

import (
	"cmp"
	"math"
	"slices"
	"time"
)

func compareStates(a, b State) int {
	order := States()
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

func morePressing(a, b State) State {
	if compareStates(b, a) < 0 {
		return b
	}
	return a
}

// NeedsAttention reports whether somebody has to act before the copy goes on.
func (s State) NeedsAttention() bool { return s == Blocked || s == Stopped }

// standsStill reports whether a lane in this state reads nothing, and so cannot know the source's end.
func (s State) standsStill() bool { return s.NeedsAttention() || s == Paused }

// laneTotals adds lanes up.
type laneTotals struct {
	states    map[State]int
	lag, held int64
	waited    float64
	unsure    bool
	gain      float64
	stuck     bool // a lane with lag is not working on it
	deadline  int64

	padding        int64
	paddingSeconds float64

	recordRate, byteRate float64
}

func (t *laneTotals) add(lane laneReport) {
	if t.states != nil {
		t.states[lane.state()]++
	}
	t.lag += lane.Lag
	t.held += lane.Held
	t.waited = max(t.waited, lane.Waited)
	t.unsure = t.unsure || lane.Unsure
	t.gain += lane.Gain
	t.stuck = t.stuck || lane.Lag > 0 && lane.state().standsStill()
	if lane.Deadline > 0 && (t.deadline == 0 || lane.Deadline < t.deadline) {
		t.deadline = lane.Deadline
	}
	t.padding, t.paddingSeconds = t.padding+lane.Padding, max(t.paddingSeconds, lane.PaddingSeconds)
	t.recordRate += lane.RecordRate
	t.byteRate += lane.ByteRate
}

// state is the most pressing one that was counted.
func (t *laneTotals) state() State {
	for _, state := range States() {
		if t.states[state] > 0 {
			return state
		}
	}
	return Idle
}

// keepingUpSeconds is the lag under which a copy counts as caught up: records are always on their way.
const keepingUpSeconds = 2

func (t *laneTotals) progress(state State, now time.Time) Progress {
	p := Progress{
		State: state, LagRecords: t.lag, HeldRecords: t.held, LagSeconds: rounded(t.waited), LagKnown: !t.unsure,
		RecordRate: rounded(t.recordRate), ByteRate: rounded(t.byteRate),
	}
	switch {
	case t.stuck || t.unsure:
	case t.lag == 0 || t.waited < keepingUpSeconds && t.gain <= 0:
		p.CatchUpSeconds = new(0.0)
	case t.gain > 0:
		p.CatchUpSeconds = new(rounded(float64(t.lag) / t.gain))
	}
	if p.PaddingOffsets = t.padding; t.paddingSeconds > 0 {
		p.PaddingSeconds = new(t.paddingSeconds)
	}
	if t.deadline > 0 {
		p.RetentionSeconds = new(secondsBetween(now.UnixMilli(), t.deadline))
	}
	return p
}

// secondsBetween two Unix times in milliseconds is never negative, whatever the clocks say.
func secondsBetween(from, to int64) float64 { return float64(max(to-from, 0)) / 1000 }

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }
