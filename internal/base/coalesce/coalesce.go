// Package coalesce turns many callers' small requests into few large ones, without making anyone wait
// for a timer: whatever arrives while one round is out goes together in the next.
package coalesce

import (
	"context"
	"sync"
)

// Result is the answer to one input.
type Result[Out any] struct {
	Value Out
	Err   error
}

// Run answers a round's inputs, in their order, or fails for them all.
type Run[In, Out any] func(ctx context.Context, inputs []In) ([]Result[Out], error)

// Queue runs rounds, usually one at a time. Every answer comes from a round that began after it was asked for.
type Queue[In comparable, Out any] struct {
	scope *Scope
	run   Run[In, Out]
	most  int // rounds that may be out

	mu      sync.Mutex
	next    *round[In, Out]
	running int
}

type round[In comparable, Out any] struct {
	inputs  []In
	places  map[In]int // equal inputs share an answer
	results []Result[Out]
	err     error
	done    chan struct{}
}

// Scope owns the goroutines of some queues. Rounds run under its context and not a caller's, since
// other callers may still want the answer.
type Scope struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	rounds sync.WaitGroup
}

// NewScope returns a scope, which must be closed.
func NewScope() *Scope {
	ctx, cancel := context.WithCancel(context.Background())
	return &Scope{ctx: ctx, cancel: cancel}
}

// Close cancels the rounds that are out, and waits for them.
func (s *Scope) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.rounds.Wait()
}

func (s *Scope) start(run func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.rounds.Go(run)
	}
	return s.ctx.Err()
}

// NewQueue returns a queue whose rounds are answered by run.
func NewQueue[In comparable, Out any](scope *Scope, run Run[In, Out]) *Queue[In, Out] {
	return NewOverlapping(scope, 1, run)
}

// NewOverlapping is NewQueue for rounds of which several may be out at once, and end in any order.
func NewOverlapping[In comparable, Out any](scope *Scope, rounds int, run Run[In, Out]) *Queue[In, Out] {
	return &Queue[In, Out]{scope: scope, run: run, most: rounds}
}

// Do returns the answer to one input. If ctx ends first, the input may still be run.
func (q *Queue[In, Out]) Do(ctx context.Context, input In) (answer Out, err error) {
	if err := ctx.Err(); err != nil {
		return answer, err
	}
	r, place, err := q.join(input)
	if err != nil {
		return answer, err
	}
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-r.done:
	}
	if r.err != nil {
		return answer, r.err
	}
	return r.results[place].Value, r.results[place].Err
}

func (q *Queue[In, Out]) join(input In) (*round[In, Out], int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil && q.running < q.most {
		if err := q.scope.start(q.drain); err != nil {
			return nil, 0, err
		}
		q.running++
	}
	if q.next == nil {
		q.next = &round[In, Out]{places: map[In]int{}, done: make(chan struct{})}
	}
	place, known := q.next.places[input]
	if !known {
		place = len(q.next.inputs)
		q.next.places[input], q.next.inputs = place, append(q.next.inputs, input)
	}
	return q.next, place, nil
}

func (q *Queue[In, Out]) drain() {
	for {
		q.mu.Lock()
		r := q.next
		if q.next = nil; r == nil {
			q.running--
		}
		q.mu.Unlock()
		if r == nil {
			return
		}
		r.results, r.err = q.run(q.scope.ctx, r.inputs)
		close(r.done)
	}
}
