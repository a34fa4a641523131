package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/kafka"
)

// lack is a right that a cluster denies to one of kferry's clients, and that an ACL would grant.
type lack struct {
	kafka.Need
	cluster, principal string
	bootstrap          []string
	purpose            string
	level              Level
}

// Script grants all the rights that the file's flows lack on one cluster.
type Script struct {
	Cluster string   `json:"cluster"`
	Lines   []string `json:"lines"` // of a shell script
}

const (
	namesShown = 3
	// resourcesPerCommand keeps a command line within what any shell takes.
	resourcesPerCommand = 100
)

// reportLacks sums up in one finding for each cluster and level what the script has in detail.
func (c *flowCheck) reportLacks() {
	for _, cluster := range []string{c.flow.Source, c.flow.Target} {
		for _, level := range []Level{Failed, Warned} {
			lacks := slices.DeleteFunc(slices.Clone(c.lacks), func(l lack) bool { return l.cluster != cluster || l.level != level })
			if len(lacks) == 0 {
				continue
			}
			var parts []string
			for _, alike := range groupBy(lacks, func(l lack) string { return l.Operation + l.Resource + l.purpose }) {
				parts = append(parts, fmt.Sprintf("%s on %s, which is needed %s", alike[0].Operation, subjectOf(alike), alike[0].purpose))
			}
			c.add(cluster, Finding{
				Level: level, Test: Rights, Kind: problem.Denied,
				Message: "cluster " + cluster + " denies " + strings.Join(parts, "; "), Remedy: "run the script for " + cluster + " below",
			})
		}
	}
}

func subjectOf(alike []lack) string {
	if alike[0].Resource == "Cluster" {
		return "the cluster"
	}
	var names []string
	for _, l := range alike {
		names = append(names, l.Name)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return display.Noun(len(names), strings.ToLower(alike[0].Resource)) + " " + display.Some(names, namesShown)
}

// groupBy keeps the order in which keys first appear.
func groupBy[T any](items []T, keyOf func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// scriptsOf returns a script for each cluster that denies something. Resources that lack the same operations
// share a command.
func scriptsOf(flows []*flowCheck) []Script {
	var all []lack
	for _, c := range flows {
		all = append(all, c.lacks...)
	}
	scripts := []Script{}
	for _, lacks := range groupBy(all, func(l lack) string { return l.cluster }) {
		type grant struct{ start, resource string }
		var grants []grant
		for _, onOne := range groupBy(lacks, func(l lack) string { return l.principal + " " + l.Flags() }) {
			var operations []string
			for _, l := range onOne {
				operations = append(operations, "--operation "+l.Operation)
			}
			start := "--allow-principal " + kafka.ShellWord(onOne[0].principal) + " " + strings.Join(slices.Compact(slices.Sorted(slices.Values(operations))), " ")
			grants = append(grants, grant{start, onOne[0].Flags()})
		}
		script := Script{Cluster: lacks[0].cluster}
		// kafka-acls refuses an operation that one of its resources does not have, so types are kept apart.
		for _, alike := range groupBy(grants, func(g grant) string { return g.start + strings.Fields(g.resource)[0] }) {
			for some := range slices.Chunk(alike, resourcesPerCommand) {
				line := "kafka-acls --add " + some[0].start
				for _, g := range some {
					line += " " + g.resource
				}
				script.Lines = append(script.Lines, line+" --bootstrap-server "+kafka.ShellWord(strings.Join(lacks[0].bootstrap, ","))+` "$@"`)
			}
		}
		scripts = append(scripts, script)
	}
	return scripts
}
