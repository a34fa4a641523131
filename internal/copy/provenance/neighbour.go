package provenance

import (
	"slices"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/config/topology"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
)

// neighbour is another flow that writes to this one's source, or to its target.
type neighbour struct {
	flow.Neighbour
	cluster string // its source's id, if known

	producers    []int64
	highestEpoch int16
	lists        config.Lists
	routes

	// What it has ever written, by target topic. Its copies stay its own when another flow takes a topic over.
	lanes   map[string][]journal.Lane
	sources map[string][]string
	relayed map[string][]topology.Path
	givenUp map[copyNames]bool

	unknown error // why its source's id is not known
	retired bool  // this file has its source and no such flow, and no worker runs it
}

type copyNames struct{ topic, target string }

// neighbours describes the flows into a cluster.
func neighbours(found []flow.Neighbour, cluster string) (all []*neighbour) {
	for _, other := range found {
		n := &neighbour{Neighbour: other, cluster: other.SourceID(cluster), producers: other.Producers(cluster)}
		n.Journal.View(n.describe)
		n.lists, _ = other.Journal.TopicLists() // a flow whose lists do not compile says so itself
		all = append(all, n)
	}
	return all
}

func (n *neighbour) describe(state *journal.State) {
	n.lanes, n.sources, n.givenUp = map[string][]journal.Lane{}, map[string][]string{}, map[copyNames]bool{}
	n.routes, n.relayed, n.highestEpoch = routesOf(state), state.Relays(), state.HighestEpoch()
	for _, lane := range state.Lanes() {
		n.lanes[lane.Target] = append(n.lanes[lane.Target], lane)
		n.addSource(lane.Topic, lane.Target)
		if state.GaveUp(lane.Topic, lane.Target) {
			n.givenUp[copyNames{lane.Topic, lane.Target}] = true
		}
	}
}

func (n *neighbour) addSource(topic, target string) {
	if !slices.Contains(n.sources[target], topic) {
		n.sources[target] = append(n.sources[target], topic)
	}
}

// recallLostJournal adds what srm-meta.internal knows of copies that were made under a journal which has
// since been deleted.
func (n *neighbour) recallLostJournal() {
	if n.Meta == nil || n.Err != nil || n.cluster != "" && n.cluster != n.Meta.SourceCluster {
		return
	}
	lost := slices.DeleteFunc(slices.Clone(n.Meta.Producers), func(id int64) bool { return slices.Contains(n.producers, id) })
	if len(lost) == 0 {
		return
	}
	n.cluster, n.producers = n.Meta.SourceCluster, append(n.producers, lost...)
	for _, topic := range n.Meta.Topics {
		n.addSource(topic.Source, topic.Target)
	}
}

// mayWrite is false only if srm-meta.internal lists the flow's topics, and this is not among them.
func (n *neighbour) mayWrite(target string) bool {
	return n.Meta == nil || slices.ContainsFunc(n.Meta.Topics, func(topic flow.MetaTopic) bool { return topic.Target == target })
}

// delivery returns the path along which the flow brings an origin's records into a topic, or nil.
func (n *neighbour) delivery(what deliveryKey) topology.Path {
	if n.cluster == what.origin.Cluster && slices.Contains(n.sources[what.target], what.origin.Topic) && !n.gaveUp(what.origin.Topic, what.target) {
		return topology.Path{what.origin}
	}
	return n.deliveries[what]
}

func (n *neighbour) gaveUp(topic, target string) bool { return n.givenUp[copyNames{topic, target}] }

// isSetToCopy reports whether a flow of this file is set to make a copy.
func (n *neighbour) isSetToCopy(from, to string) bool {
	if n.Settings == nil {
		return false
	}
	route := n.Settings.RouteTopic(from, n.lists)
	return route.Copied && route.Target == to
}

func (n *neighbour) excludes(topic string) bool {
	if n.Settings == nil {
		return false
	}
	_, excluded, _ := n.Settings.Topics.Exclude.Match(topic)
	return excluded
}

// writesUnmarked reports whether the flow now writes batches with no producer id into a topic.
func (n *neighbour) writesUnmarked(target string) bool {
	return slices.ContainsFunc(n.lanes[target], func(lane journal.Lane) bool {
		chains := n.Journal.Known(lane).Chains
		return len(chains) > 0 && chains[len(chains)-1].Producer < 0 && !n.gaveUp(lane.Topic, target)
	})
}
