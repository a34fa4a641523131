package placement

import (
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// graph is one partition of each member of a family, joined by the lanes that their present lives have.
type graph struct {
	root  *translate.Node
	nodes map[member]*translate.Node
	edges map[*translate.Edge]link
	own   *translate.Edge // the flow's own lane into the root, if it has one
	// unfinished says that a flow has begun a topic of the family, and not yet this partition.
	unfinished bool
}

// graphOptions say how much a graph may read.
type graphOptions struct {
	budget    *translate.Budget // nil for no limit
	cutThirds bool
}

func (pl *placer) newGraph(options graphOptions) (*graph, error) {
	g := &graph{nodes: map[member]*translate.Node{}, edges: map[*translate.Edge]link{}}
	ids := map[member]topicid.ID{}
	for _, m := range pl.family.members {
		if pl.seen.Unreachable[m.Cluster] || options.cutThirds && pl.network.isThird(m.Cluster) {
			continue
		}
		topic, err := m.lookUp()
		if err != nil {
			return nil, err
		}
		if int(pl.index) >= len(topic.Partitions) {
			continue
		}
		partition := topic.Partitions[pl.index]
		if options.budget != nil {
			partition = options.budget.Limit(partition)
		}
		ids[m] = topic.ID
		g.nodes[m] = &translate.Node{Alias: m.Alias, Cluster: m.ID, Log: translate.NewLog(partition), Carried: pl.network.Carries(m.Alias, m.name)}
	}
	g.root = g.nodes[pl.family.members[0]]
	for _, k := range pl.family.links {
		if g.nodes[k.to] == nil {
			continue
		}
		history := k.Current(journal.Lane{Topic: k.from.name, Target: k.to.name, TargetID: ids[k.to], Partition: pl.index})
		if len(history.Chains) == 0 {
			g.unfinished = g.unfinished || g.nodes[k.from] != nil && k.InFile
			continue
		}
		edge := &translate.Edge{Alias: k.Alias, Cluster: k.SourceID, To: g.nodes[k.to]}
		var source *translate.Log
		if from := g.nodes[k.from]; from != nil && ids[k.from].Matches(history.Lane.TopicID) {
			edge.From, source = from, from.Log
		}
		edge.Lane = k.Translator(history, source, edge.To.Log)
		translate.Join(edge)
		g.edges[edge] = k
		if k.Inflow == pl.network.Own() && edge.To == g.root {
			g.own = edge
		}
	}
	return g, nil
}

// reaches reports whether a lane joins the placement's source partition to the root, either way. A
// partition that the source does not have needs only some lane.
func (g *graph) reaches(p *Placement, source *Cluster) bool {
	node := g.nodes[member{source, p.SourceTopic}]
	if node == nil && p.Upstream != 0 {
		return false
	}
	for edge := range g.edges {
		if edge.To == g.root && (edge.From == node || node == nil) || edge.From == g.root && edge.To == node {
			return true
		}
	}
	return false
}

// reads puts what a group is known to have read in the graph's terms.
func (g *graph) reads(known progress) translate.Reads {
	reads := translate.Reads{Commits: map[*translate.Node]int64{}, Marks: map[*translate.Edge]int64{}}
	for m, node := range g.nodes {
		// With one origin a checkpoint is the source's offset translated, as MirrorMaker 2's readers expect.
		if offset, ok := known.commits[topicOn{m.Alias, m.name}]; ok && (node != g.root || g.root.Mixed()) {
			reads.Commits[node] = offset
		}
	}
	return reads
}
