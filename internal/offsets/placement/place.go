package placement

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/offsets/translate"
	"github.com/kferry/kferry/internal/record/batch"
)

// settled is how long the offset of a group with members must stand still before it is worth any walk.
const settled = time.Minute

// progress is what a group is known to have read of one partition of a family.
type progress struct {
	commits            map[topicOn]int64 // the group's own
	marks              map[topicOn]int64 // of the lanes whose source cannot be reached, by that source's alias
	cut                int               // how many such lanes there are
	sourceID, targetID topicid.ID
}

type topicOn struct{ alias, topic string }

func (p progress) equal(other progress) bool {
	return p.sourceID == other.sourceID && p.targetID == other.targetID && p.cut == other.cut &&
		maps.Equal(p.commits, other.commits) && maps.Equal(p.marks, other.marks)
}

// answer is a position, with what it was worked out from. It does not change once a placement has it.
type answer struct {
	translate.Answer
	from            progress
	since           time.Time // from has been the same
	mark            *int64
	unread          []string
	reread, missing int64
	rough           bool         // reread counts offsets
	bounds          batch.Bounds // of the target's log at the time
	at              time.Time    // when it was worked out
	// provisional says that a lane was still to begin, whose records the group may have read at their source.
	provisional bool
}

// mayImprove reports whether the same progress may now give a better answer.
func (a *answer) mayImprove(bounds batch.Bounds, now time.Time, thorough bool) bool {
	switch {
	case bounds.Start > max(a.Offset, a.bounds.Start), a.missing > 0 && now.Sub(a.at) > settled:
		return true // the source may have deleted them too
	case a.Doubt == translate.NotWalked, a.rough:
		return thorough
	}
	return a.provisional || a.Doubt.Passing() && a.bounds.End != bounds.End
}

// placer finds the positions of all groups on one partition, so that they share what is read of its logs.
type placer struct {
	network *Network
	family  *family
	index   int32
	seen    Observed
	effort  Effort

	targetID topicid.ID
	bounds   batch.Bounds
	graphs   map[graphOptions]*graph
}

func (pl *placer) placeAll(ctx context.Context, placements []*Placement) {
	pl.graphs = map[graphOptions]*graph{}
	err := pl.lookAtTarget(ctx)
	for _, p := range placements {
		target, key := pl.network.Target, p.Key()
		p.Current, p.Own, p.End = pl.seen.Commits[target][p.Group].At(key.Partition), pl.seen.ownCommit(target, key), pl.bounds.End
		known := pl.progressOf(p)
		p.elsewhere = len(pl.family.links) == 0 || known.isElsewhereThan(target.Alias)
		p.Err = err
		if err == nil {
			p.Err = pl.place(ctx, p, known)
		}
		if !errors.Is(p.Err, ErrNoLane) {
			err = cmp.Or(err, p.Err) // the others would wait for the same timeout
		}
	}
}

func (p progress) isElsewhereThan(alias string) bool {
	for on := range p.commits {
		if on.alias != alias {
			return true
		}
	}
	return len(p.marks) > 0
}

func (pl *placer) lookAtTarget(ctx context.Context) error {
	topic, err := pl.family.members[0].lookUp()
	if err != nil {
		return err
	}
	if int(pl.index) >= len(topic.Partitions) {
		return ErrNoLane
	}
	pl.targetID = topic.ID
	pl.bounds, err = topic.Partitions[pl.index].Bounds(ctx)
	return err
}

func (pl *placer) progressOf(p *Placement) progress {
	known := progress{commits: map[topicOn]int64{}, marks: map[topicOn]int64{}, targetID: pl.targetID}
	for _, m := range pl.family.members {
		if pl.seen.Unreachable[m.Cluster] {
			continue
		}
		key := Key{p.Group, Partition{m.name, pl.index}}
		offset := pl.seen.ownCommit(m.Cluster, key)
		if m == (member{pl.network.Source, p.SourceTopic}) {
			committed := pl.seen.Commits[m.Cluster][p.Group].At(key.Partition)
			p.Echoed = offset != committed
			if pl.effort.Budget == nil {
				offset = committed // the operator asks for this one to be moved
			}
			topic, _ := m.lookUp() // building the graph reports a failure
			known.sourceID = topic.ID
		}
		if offset != None && (m.Cluster != pl.network.Target || !p.group.LeftTarget) {
			known.commits[topicOn{m.Alias, m.name}] = offset
		}
	}
	for _, k := range pl.family.links {
		if k.from.Cluster != nil && !pl.seen.Unreachable[k.from.Cluster] {
			continue
		}
		known.cut++
		if mark, ok := pl.markOf(k, p.Group); ok {
			known.marks[topicOn{k.Alias, k.to.name}] = mark
		}
	}
	return known
}

// markOf returns the first copy of a link that a group has not read, as that flow's own checkpoint says.
func (pl *placer) markOf(k link, group string) (int64, bool) {
	checkpoint, ok := pl.seen.Checkpoints[k.Inflow][Key{group, Partition{k.to.name, pl.index}}]
	if !ok {
		return 0, false
	}
	topic, _ := k.to.lookUp()
	return checkpoint.mark(), len(topic.Partitions) > 0 && checkpoint.Describes(topic.ID)
}

// place takes the remembered answer if that cannot be bettered, and otherwise finds a new one.
func (pl *placer) place(ctx context.Context, p *Placement, known progress) error {
	now, asked := pl.effort.Now, pl.effort.Budget == nil
	a := pl.effort.Memory[p.Key()]
	still := a != nil && a.from.equal(known) && a.since.After(pl.network.Truncated) && a.Offset <= pl.bounds.End
	thorough := asked || still && (!p.group.Active || now.Sub(a.since) > settled)
	if !still || a.mayImprove(pl.bounds, now, thorough) || asked && (a.Doubt.Passing() || a.missing > 0) {
		fresh := &answer{from: known, since: now, bounds: pl.bounds, at: now}
		if still {
			fresh.since = a.since
		}
		if err := pl.translate(ctx, p, fresh, thorough); err != nil {
			return err
		}
		a = fresh
	}
	p.answer, p.Unread, p.Reread, p.Missing = a, a.unread, p.Reread+a.reread, a.missing
	p.SourceID, p.TargetID, p.Doubt, p.Mark = known.sourceID, known.targetID, cmp.Or(a.Doubt, p.Doubt), a.mark
	// Below the log's start a consumer would be reset, perhaps to the end.
	p.Downstream = max(a.Offset, pl.bounds.Start)
	return nil
}

func (pl *placer) translate(ctx context.Context, p *Placement, a *answer, thorough bool) error {
	options := graphOptions{}
	if !thorough {
		options.budget = pl.effort.Budget
	}
	err := pl.translateOn(ctx, options, p, a)
	if err != nil && slices.ContainsFunc(pl.family.members, func(m member) bool { return pl.network.isThird(m.Cluster) }) {
		options.cutThirds = true
		err = pl.translateOn(ctx, options, p, a)
	}
	return err
}

func (pl *placer) translateOn(ctx context.Context, options graphOptions, p *Placement, a *answer) (err error) {
	if pl.graphs[options] == nil {
		if pl.graphs[options], err = pl.newGraph(options); err != nil {
			return err
		}
	}
	g := pl.graphs[options]
	if !g.reaches(p, pl.network.Source) {
		return ErrNoLane
	}
	earlier, usable := pl.earlier(p, a.from, g)
	if usable && !earlier.ByMM2 && earlier.Upstream == p.Upstream && earlier.Doubt == "" && earlier.Reread == 0 && !g.root.Mixed() && len(g.edges) == 1 {
		// An earlier leader has translated it.
		a.Offset = earlier.Downstream
		position := translate.Position{Marks: map[*translate.Edge]int64{}}
		if g.own != nil {
			position.Marks[g.own] = a.Offset
		}
		return pl.weigh(ctx, g, p, a, position, options)
	}

	reads := g.reads(a.from)
	for edge, k := range g.edges {
		if mark, ok := pl.markOf(k, p.Group); ok {
			reads.Marks[edge] = mark
		}
	}
	if usable && !p.group.LeftTarget {
		reads.Floor = earlier.Downstream
	}
	position, err := g.root.Position(ctx, reads)
	if err != nil {
		return err
	}
	a.Answer, a.unread, a.provisional = position.Answer, position.Unread, g.unfinished
	if g.own == nil && pl.network.Route(p.SourceTopic) == p.Topic && p.Upstream > 0 {
		a.provisional, a.Doubt = true, translate.NotCopied
	}
	if mark, ok := position.Marks[g.own]; ok && g.root.Mixed() {
		a.mark = &mark
	}
	if usable && !a.Exact() && a.Doubt != translate.Repeated {
		a.Offset = max(a.Offset, earlier.Downstream)
	}
	return pl.weigh(ctx, g, p, a, position, options)
}

// weigh moves an answer back to the first unread record that was written straight to the target, and counts
// what the group would then read again, and what it would never see.
func (pl *placer) weigh(ctx context.Context, g *graph, p *Placement, a *answer, position translate.Position, options graphOptions) (err error) {
	from := p.Own
	if earlier, usable := pl.earlier(p, a.from, g); usable && pl.effort.Budget != nil {
		from = max(from, earlier.Downstream) // a long search goes on from round to round
	}
	translated := a.Answer
	direct, found, err := g.root.FirstDirect(ctx, from, a.Offset)
	if err != nil {
		return err
	}
	if found {
		a.Offset, a.Doubt = direct.Offset, cmp.Or(direct.Doubt, a.Doubt)
	}
	if a.reread, err = g.root.Reread(ctx, position, max(a.Offset, p.Own), options.budget == nil); err != nil {
		return err
	}
	a.rough = a.reread > 0 && options.budget != nil
	if source := g.nodes[member{pl.network.Source, p.SourceTopic}]; source != nil {
		a.missing, err = g.root.Missing(ctx, source, p.Upstream, p.Own, translated)
	}
	return err
}

// earlier returns the stored checkpoint, if the group has only gone on since. Rounding never goes below it.
func (pl *placer) earlier(p *Placement, known progress, g *graph) (Checkpoint, bool) {
	c, ok := pl.seen.Stored[p.Key()]
	sameTopics := c.ByMM2 && !g.root.Mixed() || !c.ByMM2 && c.SourceID == known.sourceID && c.TargetID == known.targetID
	return c, ok && sameTopics && c.Upstream <= p.Upstream && c.Downstream <= pl.bounds.End && c.Written.After(pl.network.Truncated)
}
