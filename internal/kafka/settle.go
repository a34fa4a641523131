package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
)

// Patience is how long, and for what, a step is repeated while brokers start, elect leaders or set up a
// topic. Those answers always count. The step has to be one that can be repeated.
type Patience struct {
	Limit time.Duration
	// NewTopic also counts an unknown topic, since not every broker may have heard of it yet.
	NewTopic bool
	// Outage counts any failure but a denial. Without it, a cluster that does not answer is reported at once.
	Outage bool
	// Only, if set, takes the place of all that, and says which failures count.
	Only func(error) bool
}

// Do calls step until it succeeds, fails for another reason, or the limit has passed.
func (p Patience) Do(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(p.Limit)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := step()
		if err == nil || !p.mayPass(err) || time.Now().After(deadline) || !wait.For(ctx, pause) {
			return err
		}
	}
}

func (p Patience) mayPass(err error) bool {
	kind := problem.From(err).Kind
	switch {
	case p.Only != nil:
		return p.Only(err)
	case p.Outage:
		return kind != problem.Denied
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return p.NewTopic
	}
	return kerr.IsRetriable(err) || kind == problem.NoLeader || errors.Is(err, kerr.OffsetOutOfRange)
}

// Settled is Patience.Do for a step that has a result.
func Settled[T any](ctx context.Context, patience Patience, step func() (T, error)) (result T, err error) {
	err = patience.Do(ctx, func() error {
		result, err = step()
		return err
	})
	return result, err
}
