package orders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
)

// Pace is the pauses and the limit in force on a flow.
type Pace struct {
	Source         string   `json:"source"`
	Target         string   `json:"target"`
	Paused         bool     `json:"paused"` // the whole flow
	PausedTopics   []string `json:"paused_topics"`
	BytesPerSecond int64    `json:"bytes_per_second"` // 0 is no limit
}

func (o Orders) pace() Pace {
	controls := o.flow.Journal.Controls()
	pace := Pace{Source: o.flow.Source, Target: o.flow.Target, Paused: controls.Paused[""], BytesPerSecond: controls.BytesPerSecond}
	delete(controls.Paused, "")
	pace.PausedTopics = append([]string{}, slices.Sorted(maps.Keys(controls.Paused))...)
	return pace
}

// Pause pauses or resumes source topics, or the whole flow if none is named. The two are separate: a
// topic that was paused by name stays so when the flow resumes.
func (o Orders) Pause(ctx context.Context, topics []string, paused bool) (Pace, error) {
	var orders []journal.Record
	for _, topic := range topics {
		if err := o.requireTopic(ctx, topic); err != nil {
			return Pace{}, err
		}
		orders = append(orders, journal.Pause{Topic: topic, Paused: paused})
	}
	if len(topics) == 0 {
		orders = append(orders, journal.Pause{Paused: paused})
	}
	command := "resume"
	if paused {
		command = "pause"
	}
	err := o.store(ctx, command, cmp.Or(strings.Join(topics, ", "), "the whole flow"), orders...)
	return o.pace(), err
}

// Limit caps the flow's bytes per second across its workers. Zero lifts the cap.
func (o Orders) Limit(ctx context.Context, bytesPerSecond int64) (Pace, error) {
	if bytesPerSecond < 0 {
		return Pace{}, refusal(problem.Config, fmt.Sprintf("a limit of %d bytes per second is negative", bytesPerSecond), "give a positive number, or 0 to lift the limit")
	}
	err := o.store(ctx, "limit", fmt.Sprint(bytesPerSecond, " bytes per second"), journal.Limit{BytesPerSecond: bytesPerSecond})
	return o.pace(), err
}

// requireTopic asks the source only about a topic that the journal does not know.
func (o Orders) requireTopic(ctx context.Context, topic string) error {
	var known bool
	o.flow.Journal.View(func(state *journal.State) {
		known = state.Controls().Paused[topic] || slices.ContainsFunc(state.Lanes(), func(lane journal.Lane) bool { return lane.Topic == topic })
	})
	if known {
		return nil
	}
	_, err := o.sourcePartitions(ctx, topic)
	return err
}

func (o Orders) sourcePartitions(ctx context.Context, topic string) ([]*logs.Partition, error) {
	if err := o.flow.Connect(flow.Consumer); err != nil {
		return nil, err
	}
	partitions, err := o.flow.From.Logs.Partitions(ctx, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.InvalidTopicException) {
		return nil, o.unknownTopic(topic)
	}
	return partitions, err
}

func (o Orders) unknownTopic(topic string) error {
	remedy := "give the name that it has on the source; 'kferry status' lists them"
	o.flow.Journal.View(func(state *journal.State) {
		for _, lane := range state.Lanes() {
			if lane.Target == topic && lane.Topic != topic {
				remedy = "give the name that it has on the source, which is " + lane.Topic
			}
		}
	})
	return refusal(problem.Topic, fmt.Sprintf("%s has no topic %q", o.flow.Source, topic), remedy)
}
