package schemas

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/sync/subjects"
)

const (
	job = "schemas"
	// retryPause is the time between tries while a registry is down.
	retryPause = time.Second
	interval   = 5 * time.Second
	// longestRest keeps the rest after a slow look from adding much to the next one's delay.
	longestRest = 100 * time.Millisecond
)

// Syncer keeps a worker's records behind their schemas. A schema is registered before any record that uses it, so a look
// at the source's registry that begins after a fetch covers all that the partition held at that fetch.
type Syncer struct {
	problems *problem.Log
	scope    *coalesce.Scope
	looks    *coalesce.Queue[bool, struct{}] // by whether the source has a new topic
	restEnds time.Time                       // only looks touch it

	mu     sync.Mutex // held for a pass
	pair   *Pair
	filled []*subjects.Subject // whose configs have yet to follow

	known atomic.Pointer[knowledge]
	down  atomic.Pointer[problem.Problem] // why a registry cannot be used
}

// knowledge is the outcome of a pass. It is never changed.
type knowledge struct {
	mark    registry.Mark
	topics  map[string]*problem.Problem // all that are copied, with what blocks each
	plan    subjects.Plan
	outlook outlook
}

// NewSyncer must be closed before the flow.
func NewSyncer(f *flow.Flow, problems *problem.Log) (*Syncer, error) {
	pair, err := Open(f)
	if err != nil {
		return nil, err
	}
	s := &Syncer{problems: problems, scope: coalesce.NewScope(), pair: pair}
	s.looks = coalesce.NewQueue(s.scope, func(ctx context.Context, newTopics []bool) ([]coalesce.Result[struct{}], error) {
		return make([]coalesce.Result[struct{}], len(newTopics)), s.look(ctx, slices.Contains(newTopics, true))
	})
	s.known.Store(&knowledge{})
	return s, nil
}

// Close ends the requests that are out.
func (s *Syncer) Close() {
	s.scope.Close()
	s.pair.Close()
	s.problems.Forget(job)
}

// Look returns once the target has each schema that the source had when it was called, or Refusal says for which
// topics it cannot. It reports false, and does not wait, if a registry is down.
func (s *Syncer) Look(ctx context.Context) (covered bool, err error) { return s.await(ctx, false) }

func (s *Syncer) await(ctx context.Context, newTopic bool) (covered bool, err error) {
	if s.down.Load() != nil {
		return false, nil
	}
	if _, err = s.looks.Do(ctx, newTopic); errors.Is(err, registry.ErrDown) {
		return false, nil
	}
	return err == nil, err
}

// Admit is Look and Refusal for a lane that begins, whose topic may be new.
func (s *Syncer) Admit(ctx context.Context, topic string) error {
	_, known := s.known.Load().topics[topic]
	if _, err := s.await(ctx, !known); err != nil {
		return err
	}
	return s.Refusal(topic)
}

// Refusal says why no more of a source topic may be copied, or is nil.
func (s *Syncer) Refusal(topic string) error {
	if fault := s.known.Load().topics[topic]; fault != nil {
		return fault
	}
	return nil
}

// look rests for as long as the last one took, so that it keeps a registry busy for half of the time at most.
func (s *Syncer) look(ctx context.Context, newTopic bool) error {
	if rest := time.Until(s.restEnds); rest > time.Millisecond {
		wait.For(ctx, rest)
	}
	known := s.known.Load()
	if known.topics == nil || newTopic {
		return s.pass(ctx, true)
	}
	began := time.Now()
	differs, err := s.pair.source.Differs(ctx, known.mark, false)
	s.restEnds = time.Now().Add(min(time.Since(began), longestRest))
	if err != nil {
		return s.fail(ctx, err)
	} else if differs {
		return s.pass(ctx, false)
	}
	return nil
}

// pass compares the registries, and copies what the target lacks.
func (s *Syncer) pass(ctx context.Context, newTopic bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pair
	if newTopic || s.down.Load() != nil { // no lane has told of its topic meanwhile
		p.planned = false
	}
	isNew, err := p.compare(ctx)
	if isNew {
		var filled []*subjects.Subject
		filled, err = p.apply(ctx)
		s.filled = append(s.filled, filled...)
	}
	if err != nil {
		p.planned = false
		return s.fail(ctx, err)
	}
	known := *s.known.Load()
	if known.mark = p.source.mark; isNew {
		known.topics, known.plan, known.outlook = p.faultsByTopic(), p.plan, p.outlook()
	}
	s.known.Store(&known)
	s.down.Store(nil)
	s.problems.Report(job, known.outlook.fault)
	return nil
}

func (s *Syncer) fail(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, registry.ErrDown) {
		s.down.Store(problem.From(err))
		s.problems.Report(job, whileDown(err))
	}
	return err
}

// Run is every worker's job. It tries again while something is wrong, and otherwise leaves the registries to its lanes and the leader.
func (s *Syncer) Run(ctx context.Context) {
	var tried time.Time
	wait.Repeat(ctx, nil, func() time.Duration {
		if s.down.Load() != nil || s.known.Load().outlook.fault != nil && time.Since(tried) >= interval {
			_, tried = s.pass(ctx, false), time.Now() // which reports a registry's faults, as other jobs do a cluster's
		}
		s.settleFilled(ctx)
		return retryPause
	})
}

// settleFilled gives new subjects their configs, which no record has to wait for.
func (s *Syncer) settleFilled(ctx context.Context) {
	s.mu.Lock()
	filled := s.filled
	s.filled = nil
	s.mu.Unlock()
	if len(filled) > 0 {
		_ = s.pair.keepSettings(ctx, filled) // the leader comes round to each, and reports what fails
	}
}
