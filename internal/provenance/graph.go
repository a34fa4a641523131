package provenance

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/topology"
)

// Live is what only running clusters can tell of a flow. The zero value adds nothing to the file.
type Live struct {
	Lists       config.Lists // of topics
	AtLeastOnce bool
	Topics      []string // on its source
}

// Graph returns flows as a graph whose clusters are named by alias. live is by flow name, and may be nil.
func Graph(flows []config.Flow, live map[string]Live) topology.Graph {
	graph := make(topology.Graph, len(flows))
	for i, flow := range flows {
		known := live[flow.Name()]
		graph[i] = topology.Flow{Source: flow.Source, Target: flow.Target, AtLeastOnce: known.AtLeastOnce, Route: func(topic string) (string, bool) {
			route := flow.RouteTopic(topic, known.Lists)
			return route.Target, route.Copied
		}}
	}
	return graph
}

// Check looks for cycles that provenance cannot break. It follows the topics that are known to exist,
// and an example of each pattern. live is by flow name, and may be nil.
func Check(flows []config.Flow, live map[string]Live) topology.Findings {
	if !slices.ContainsFunc(flows, hidesOrigin) {
		return topology.Findings{}
	}
	var names []string
	for _, flow := range flows {
		known := live[flow.Name()]
		patterns := slices.Concat(flow.Topics.Include.Entries(), known.Lists.Allow.Entries())
		for _, rename := range flow.Renames {
			patterns = append(patterns, rename.Pattern)
		}
		names = slices.Concat(names, known.Topics, examples(patterns))
	}
	slices.Sort(names)
	var sources []string
	var origins []topology.Place
	for _, flow := range flows {
		sources = append(sources, flow.Source)
	}
	for _, name := range slices.Compact(names) {
		for _, source := range slices.Compact(slices.Sorted(slices.Values(sources))) {
			origins = append(origins, topology.Place{Cluster: source, Topic: name})
		}
	}
	return Graph(flows, live).Check(origins)
}

// hidesOrigin reports whether a flow's copies may have names that do not say where they came from.
func hidesOrigin(flow config.Flow) bool { return flow.Policy.Identity || len(flow.Renames) > 0 }

var (
	anyText  = regexp.MustCompile(`(\.|\\w|\\S|\[\^[^\]]*\])[*+]`)
	anyDigit = regexp.MustCompile(`\\d[*+]?`)
	oneOf    = regexp.MustCompile(`\[\\?(.)[^\]]*\][*+]?`)
	choice   = regexp.MustCompile(`\((?:\?:)?([^()|?]*)[^()]*\)`)
	syntax   = regexp.MustCompile(`[\\^$?*+]`)
)

// examples guesses names that patterns match. A wrong guess is routed nowhere, and a cycle that no
// guess finds is caught when records first enter it.
func examples(patterns []string) []string {
	var names []string
	for _, pattern := range patterns {
		name := anyDigit.ReplaceAllString(anyText.ReplaceAllString(pattern, "example"), "1")
		name = choice.ReplaceAllString(oneOf.ReplaceAllString(name, "$1"), "$1")
		names = append(names, strings.Split(syntax.ReplaceAllString(name, ""), "|")...)
	}
	return names
}

// ClusterIDs asks the clusters of some flows for their ids, and returns by alias those that answer
// before ctx ends.
func ClusterIDs(ctx context.Context, flows []config.Flow, log *slog.Logger) map[string]string {
	clients := map[string]config.Client{}
	for _, flow := range flows {
		clients[flow.Source], clients[flow.Target] = flow.SourceAdmin, flow.TargetAdmin
	}
	ids := map[string]string{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for alias, settings := range clients {
		asking.Go(func() {
			if id, err := askClusterID(ctx, settings, log); err == nil {
				mu.Lock()
				defer mu.Unlock()
				ids[alias] = id
			}
		})
	}
	asking.Wait()
	return ids
}

func askClusterID(ctx context.Context, settings config.Client, log *slog.Logger) (string, error) {
	client, err := kafka.Open(settings, log)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.ClusterID(ctx)
}
