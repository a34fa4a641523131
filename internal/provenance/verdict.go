package provenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/topology"
)

// maxPaths bounds a relay record. Only a graph that delivers records many times over has more.
const maxPaths = 64

// verdict is what a survey means for one source topic.
type verdict struct {
	target    string          // the topic's name on the target
	echoes    []int64         // sorted
	relayed   []topology.Path // of the other flows' copies that are passed on
	handovers []handover
	err       error // nothing of the topic may be copied
}

// handover is a dropped copy, and the flow that is trusted to deliver those records instead.
type handover struct {
	writer, direct *neighbour
}

// judgeAll gives a verdict on each topic that another flow writes to. Others have the zero verdict.
func (s *survey) judgeAll(previous *survey) {
	s.verdicts = map[string]verdict{}
	for _, writer := range s.upstream {
		for topic := range writer.lanes {
			if _, done := s.verdicts[topic]; !done {
				s.verdicts[topic] = s.judge(topic)
			}
		}
	}
	if previous == nil {
		return
	}
	// A fetch that the last survey let through may ask for its echoes after this one has replaced it.
	for topic, old := range previous.verdicts {
		if v := s.verdicts[topic]; v.err != nil || s.isPartial() {
			v.echoes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.echoes, old.echoes))))
			s.verdicts[topic] = v
		}
	}
}

func (s *survey) judge(topic string) (v verdict) {
	if v.target = s.flow.TargetName(topic); v.target == "" {
		return v
	}
	next := topology.Hop{From: topology.Place{Cluster: s.source, Topic: topic}, To: topology.Place{Cluster: s.target, Topic: v.target}}
	for _, writer := range s.upstream {
		for _, from := range writer.sources(topic) {
			s.judgeCopy(&v, writer, topology.Hop{From: topology.Place{Cluster: writer.cluster, Topic: from}, To: next.From}, next)
		}
	}
	slices.Sort(v.echoes)
	v.echoes, v.relayed = slices.Compact(v.echoes), v.relayed[:min(len(v.relayed), maxPaths)]
	return v
}

// isPartial reports whether a journal on the source could not be read to its end.
func (s *survey) isPartial() bool {
	return slices.ContainsFunc(s.upstream, func(n *neighbour) bool { return n.Err != nil })
}

// isStranger reports whether a producer that has written a batch is certainly no flow.
func (s *survey) isStranger(id int64) bool {
	return !s.isPartial() && !slices.ContainsFunc(s.upstream, func(n *neighbour) bool { return slices.Contains(n.producers, id) })
}

// blindness says why a new producer of a topic cannot be judged, if it cannot. Prefixed names break
// cycles by themselves, so flows that use them need no right to each other's journals.
func (s *survey) blindness(topic string) error {
	for _, n := range s.upstream {
		if n.Err == nil || s.flow.TargetName(topic) == s.flow.SourceAlias+s.flow.Policy.Separator+topic {
			continue
		}
		if n.flow == nil || HidesOrigin(*n.flow) || strings.HasPrefix(topic, n.flow.SourceAlias+n.flow.Policy.Separator) {
			return n.Err
		}
	}
	return nil
}

func (s *survey) judgeCopy(v *verdict, writer *neighbour, wrote, next topology.Hop) {
	if writer.cluster == "" && writer.Alias == s.flow.Target {
		wrote.From.Cluster = s.target // with no producer id, its journal names no cluster
	}
	dropped := topology.Drops(wrote, next, func(hop topology.Hop) bool {
		direct, err := s.carrier(hop)
		if v.err = cmp.Or(v.err, err); direct != nil {
			v.handovers = append(v.handovers, handover{writer, direct})
		}
		return direct != nil
	})
	if dropped {
		v.echoes = append(v.echoes, writer.producers...)
		if writer.writesUnmarked(next.From.Topic) {
			v.err = topology.AtLeastOnceInCycle(writer.Alias+"->"+s.flow.Source, s.flow.Name(), next.From.Topic)
		}
		return
	}
	for _, path := range append([]topology.Path{{wrote.From}}, writer.relays[next.From.Topic]...) {
		if path = path.Then(next.From); path.Loops(next.To) {
			v.err = topology.Loop(s.named(path.Then(next.To)))
		} else {
			v.relayed = append(v.relayed, path)
		}
	}
}

// carrier returns the flow that makes a copy straight to the target, if there is one.
//
// A flow that has begun a copy stays its carrier while it is down, paused or denied the topic: it goes
// on from where it stopped, so nothing is lost and nothing arrives twice. Were this flow to step in, it
// could not go back for what it had dropped. Only its file, by excluding the topic, releases it.
func (s *survey) carrier(hop topology.Hop) (*neighbour, error) {
	if s.besideErr != nil {
		return nil, s.besideErr
	}
	var doubt error
	for _, n := range s.beside {
		begun := slices.Contains(n.sources(hop.To.Topic), hop.From.Topic) && !n.excludes(hop.From.Topic)
		routed := n.routes(hop.From.Topic, hop.To.Topic)
		switch {
		case n.cluster == hop.From.Cluster && begun && n.retired:
			return n, s.retired(n, hop)
		case n.cluster == hop.From.Cluster && (begun || routed):
			return n, nil
		case routed && n.unknown != nil:
			doubt = n.unknown
		case n.Store == nil && n.Err != nil && problem.From(n.Err).Kind != problem.Denied:
			doubt = n.Err
		}
	}
	return nil, doubt
}

func (n *neighbour) excludes(topic string) bool {
	if n.flow == nil {
		return false
	}
	_, excluded, _ := n.flow.Topics.Exclude.Match(topic)
	return excluded
}

// writesUnmarked reports whether the flow now writes batches with no producer id into a topic.
func (n *neighbour) writesUnmarked(target string) bool {
	return slices.ContainsFunc(n.lanes[target], func(lane journal.Lane) bool {
		chains := n.history(lane).Chains
		return len(chains) > 0 && chains[len(chains)-1].Producer < 0
	})
}

func (s *survey) retired(n *neighbour, hop topology.Hop) error {
	name := n.Alias + "->" + s.flow.Target
	return &problem.Problem{
		Kind:   problem.Config,
		Cause:  fmt.Sprintf("the records of topic %s that began on %s are left to %s, which is not in this file and has no worker", hop.From.Topic, n.Alias, name),
		Remedy: fmt.Sprintf("start %s again; or, if it is retired, %s", name, s.release(n)),
	}
}

func (s *survey) release(n *neighbour) string {
	if n.flow != nil {
		return fmt.Sprintf("name the topic in %s.topics.exclude, and %s passes them on from then", n.flow.Name(), s.flow.Name())
	}
	return fmt.Sprintf("delete its journal %s on %s, and %s passes them on from then", journalTopic(n.Alias), s.flow.Target, s.flow.Name())
}

// named puts aliases in place of the cluster ids that have one here.
func (s *survey) named(path topology.Path) topology.Path {
	aliases := map[string]string{}
	for _, n := range slices.Concat(s.upstream, s.beside) {
		aliases[n.cluster] = n.Alias
	}
	aliases[s.source], aliases[s.target] = s.flow.Source, s.flow.Target
	path = slices.Clone(path)
	for i, place := range path {
		path[i].Cluster = cmp.Or(aliases[place.Cluster], place.Cluster)
	}
	return path
}
