package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
)

// Route returns those of a source's topics that a flow copies, and never nil. The error says why one
// that the filters pass is left out all the same.
func Route(flow config.Flow, listed []Topic, lists config.Lists) (mirrors []Mirror, refusal error) {
	names := make([]string, len(listed))
	for i, topic := range listed {
		names[i] = topic.Name
	}
	colliding := map[string]bool{}
	for _, collision := range flow.Collisions(names, lists) {
		refusal, colliding[collision.Target] = collision.Err(), true
	}
	mirrors = []Mirror{}
	for _, topic := range listed {
		if route := flow.RouteTopic(topic.Name, lists); route.Err != nil {
			refusal = route.Err
		} else if route.Copied && !colliding[route.Target] {
			mirrors = append(mirrors, Mirror{Topic: topic, Target: route.Target})
		}
	}
	return mirrors, refusal
}

// List returns the topics that a cluster shows, by name.
func List(ctx context.Context, client *kafka.Client) ([]Topic, error) {
	found, err := list(ctx, client, nil)
	return slices.SortedFunc(maps.Values(found.topics), func(a, b Topic) int { return strings.Compare(a.Name, b.Name) }), err
}
