package groups

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
)

// A third cluster that does not answer holds up a survey briefly, and is then left alone for a while.
const (
	thirdTimeout = 3 * time.Second
	thirdPause   = 30 * time.Second
)

// clusterReaders is the readers that a Surveyor keeps on one cluster from one survey to the next.
type clusterReaders struct {
	flow.Side
	id          string
	neighbours  *flow.Neighbours
	checkpoints map[string]*CheckpointsTopic // by name

	third     *flow.Flow // whose source it is, if it is neither of this flow's clusters
	restUntil time.Time
}

func (s *Surveyor) newReaders(side flow.Side) *clusterReaders {
	return &clusterReaders{Side: side, neighbours: s.flow.Neighbours(side.Logs), checkpoints: map[string]*CheckpointsTopic{}}
}

func (s *clusterReaders) close() {
	s.neighbours.Close()
	if s.third != nil {
		s.third.Close()
	}
}

func (s *clusterReaders) checkpointsIn(topic string) *CheckpointsTopic {
	if s.checkpoints[topic] == nil {
		s.checkpoints[topic] = NewCheckpointsTopic(s.Logs, topic)
	}
	return s.checkpoints[topic]
}

// bounded limits the time that a third cluster may take.
func (s *clusterReaders) bounded(ctx context.Context, client *kafka.Client) (context.Context, context.CancelFunc) {
	if s.third == nil {
		return ctx, func() {}
	}
	return client.WithTimeout(ctx, thirdTimeout)
}

// readCommits reports whether the cluster has answered. The source and the target count as having done so,
// since each group's commits say what failed.
func (s *clusterReaders) readCommits(ctx context.Context, names []string, shares map[string]bool) (all map[string]placement.Commits, answered bool) {
	ctx, cancel := s.bounded(ctx, s.Admin)
	defer cancel()
	all = FetchCommits(ctx, s.Admin, names, shares)
	for _, commits := range all {
		if s.third != nil && commits.Err != nil && !errors.Is(commits.Err, kerr.GroupAuthorizationFailed) {
			s.restUntil = time.Now().Add(thirdPause)
			return all, false
		}
	}
	return all, true
}

// topicsAsOfNow returns a lookup that asks for each topic once.
func (s *clusterReaders) topicsAsOfNow(ctx context.Context) func(string) (placement.Topic, error) {
	var asked sync.Map
	return func(name string) (placement.Topic, error) {
		once, _ := asked.LoadOrStore(name, sync.OnceValues(func() (topic placement.Topic, err error) {
			partitions, err := s.Logs.Partitions(ctx, name)
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				return topic, nil
			}
			for _, p := range partitions {
				topic.ID, topic.Partitions = p.TopicID, append(topic.Partitions, logs.Target{Partition: p})
			}
			return topic, err
		}))
		return once.(func() (placement.Topic, error))()
	}
}
