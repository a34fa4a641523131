// Package limit shares a flow's limit of bytes per second among its workers.
package limit

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	interval = time.Second
	// silence is how long a worker's demand counts after it has arrived.
	silence   = 6 * interval
	demandKey = "demand/" // then the worker's id
)

// Demand is what one worker wants of the limit.
type Demand struct {
	Use          // by its other topics
	Priority Use `json:"priority,omitzero"` // by those that go first
}

// Use is how some of a worker's lanes use the limit.
type Use struct {
	Busy           bool  `json:"busy,omitempty"`             // they have a backlog, and take what they get
	BytesPerSecond int64 `json:"bytes_per_second,omitempty"` // that they copy
}

// Shares returns one worker's part of a limit: for all its topics, and for those that go first. Those are served
// on every worker before the rest is shared out.
func Shares(limit int64, members int, own Demand, others []Demand) (all, priority int64) {
	if limit == 0 {
		return 0, 0
	}
	var first, rest []Use
	left := limit - own.Priority.BytesPerSecond
	for _, other := range others {
		first, rest, left = append(first, other.Priority), append(rest, other.Use), left-other.Priority.BytesPerSecond
	}
	return min(own.Priority.BytesPerSecond+share(max(left, 0), members, rest), limit), share(limit, members, first)
}

// share is an even part, or more where the others leave some unused. A member whose use is not among the
// others' counts as busy.
func share(limit int64, members int, others []Use) int64 {
	left, busy := limit, max(members-len(others), 1)
	for _, other := range others {
		if other.Busy {
			busy++
		} else {
			left -= other.BytesPerSecond
		}
	}
	return max(limit/int64(max(members, 1)), left/int64(busy), 1)
}

// Exchange tells the other workers this one's demand, and hears theirs, through the workers' topic. It
// sends nothing while there is no limit to share. If it fails, the shares are even.
type Exchange struct {
	topic  *flow.OwnTopic
	worker string

	mu    sync.Mutex
	own   Demand
	heard map[string]heardDemand // by worker
}

type heardDemand struct {
	Demand
	at time.Time
}

// NewExchange returns an Exchange for the worker with some id.
func NewExchange(f *flow.Flow, worker string) *Exchange {
	e := &Exchange{topic: f.OwnTopic(flow.WorkersSpec(f.Flow)), worker: worker, heard: map[string]heardDemand{}}
	e.topic.KeepsLeader = true
	e.topic.From = func(_ context.Context, _ *logs.Partition, end int64) (int64, error) { return end, nil }
	return e
}

// Tally is the bytes that some lanes have copied, and whether any has a backlog.
type Tally struct {
	Bytes uint64
	Busy  bool
}

func (t Tally) since(before Tally, measured time.Time) Use {
	if measured.IsZero() || t.Bytes < before.Bytes {
		return Use{Busy: t.Busy || t.Bytes > 0}
	}
	return Use{t.Busy, int64(float64(t.Bytes-before.Bytes) / time.Since(measured).Seconds())}
}

// Run works until ctx ends. own tells of this worker's lanes, and whether it shares a limit with any other.
func (e *Exchange) Run(ctx context.Context, own func() (rest, priority Tally, sharing bool)) {
	var restBefore, priorityBefore Tally
	var measured time.Time
	wait.Repeat(ctx, nil, func() time.Duration {
		rest, priority, sharing := own()
		var demand Demand
		if sharing {
			demand = Demand{rest.since(restBefore, measured), priority.since(priorityBefore, measured)}
		}
		e.mu.Lock()
		e.own = demand
		e.mu.Unlock()
		restBefore, priorityBefore, measured = rest, priority, time.Now()
		if !sharing {
			measured = time.Time{}
			e.topic.Rewind()
			return interval
		}
		value, _ := json.Marshal(demand) // no field can fail
		if e.topic.Put(ctx, []byte(demandKey+e.worker), value) != nil || e.topic.Read(ctx, e.hear) != nil {
			e.topic.Rewind() // what was missed would pass for news
		}
		return interval
	})
}

func (e *Exchange) hear(r batch.Record) {
	worker, isDemand := strings.CutPrefix(string(r.Key), demandKey)
	var demand Demand
	if isDemand && worker != e.worker && json.Unmarshal(r.Value, &demand) == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.heard[worker] = heardDemand{demand, time.Now()}
	}
}

// Shares is the function of that name for the demands that have been heard lately.
func (e *Exchange) Shares(limit int64, members int) (all, priority int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.heard, func(_ string, d heardDemand) bool { return time.Since(d.at) > silence })
	var others []Demand
	for _, d := range e.heard {
		others = append(others, d.Demand)
	}
	return Shares(limit, members, e.own, others)
}
