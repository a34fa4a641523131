package flow

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/config/topology"
)

// LiveFacts is what only running clusters can tell of a flow. The zero value adds nothing to the file.
type LiveFacts struct {
	Lists       config.Lists // of topics
	AtLeastOnce bool
	Topics      []string // on its source
}

// Graph returns flows as a graph whose clusters are named by alias. live is by flow name, and may be nil.
func Graph(flows []config.Flow, live map[string]LiveFacts) topology.Graph {
	graph := make(topology.Graph, len(flows))
	for i := range flows {
		flow := &flows[i] // each resume makes a graph, and a flow is large
		known := live[flow.Name()]
		graph[i] = topology.Flow{Source: flow.Source, Target: flow.Target, AtLeastOnce: known.AtLeastOnce, Route: func(topic string) (string, bool) {
			route := flow.RouteTopic(topic, known.Lists)
			return route.Target, route.Copied
		}}
	}
	return graph
}

// CheckTopology refuses cycles and second routes that provenance cannot break. It follows the topics that are known to exist,
// and an example of each pattern. live is by flow name, and may be nil.
func CheckTopology(flows []config.Flow, live map[string]LiveFacts) error {
	if !slices.ContainsFunc(flows, HidesOrigin) {
		return nil
	}
	var names []string
	for _, flow := range flows {
		known := live[flow.Name()]
		patterns := known.Lists.Allow.Entries()
		for _, connector := range flow.Connectors() {
			patterns = append(patterns, connector.Topics.Include.Entries()...)
		}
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

// HidesOrigin reports whether a flow's copies may have names that do not say where they came from.
func HidesOrigin(flow config.Flow) bool {
	return flow.Policy.Identity || flow.SourceAlias == "" || flow.MayRename()
}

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
