// Package schemas copies the schemas that a flow's records need from the source's registry to the target's, and
// compares the two. Package subjects decides; this one asks and writes.
package schemas

import (
	"context"
	"fmt"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// atOnce is how many requests are out to a registry.
const atOnce = 8

// Pair is a flow's two registries. It is not safe for concurrent use.
type Pair struct {
	flow           *flow.Flow
	source, target listing
	intoSource     *flow.Neighbours

	facts   subjects.Facts
	plan    subjects.Plan
	planned bool                        // from the listings as they are
	alike   map[[2][16]byte]bool        // what the target has said of two texts with one id
	refused map[*subjects.Subject]error // by the target, when the plan was last carried out
}

// Open reads the registries' key files. The flow has both sides' clients, and the Pair must be closed before it.
func Open(f *flow.Flow) (p *Pair, err error) {
	p = &Pair{flow: f, intoSource: f.Neighbours(f.From.Logs), alike: map[[2][16]byte]bool{}}
	source, target := f.Registries()
	if p.source.Client, err = registry.Open(source, f.Log); err != nil {
		return nil, err
	}
	if p.target.Client, err = registry.Open(target, f.Log); err != nil {
		return nil, err
	}
	return p, nil
}

// Close closes the connections.
func (p *Pair) Close() {
	p.intoSource.Close()
	p.source.Close()
	p.target.Close()
}

// compare brings the plan up to date. It reports whether that is a new one.
func (p *Pair) compare(ctx context.Context) (isNew bool, err error) {
	for _, side := range []*listing{&p.source, &p.target} {
		changed, err := side.refresh(ctx)
		if p.planned = p.planned && !changed; err != nil {
			return false, err
		}
	}
	if p.planned {
		return false, nil
	}
	if err := p.readFacts(ctx); err != nil {
		return false, err
	}
	p.facts.Alike = func(source, target subjects.Version) bool {
		texts := [2][16]byte{source.Digest, target.Digest}
		if _, asked := p.alike[texts]; !asked && err == nil && source.Digest != target.Digest {
			var same bool
			if same, err = p.askIfAlike(ctx, source, target); err == nil {
				p.alike[texts] = same
			}
		}
		return p.alike[texts]
	}
	plan := subjects.Make(p.facts)
	if err == nil {
		p.plan, p.planned, p.refused = plan, true, nil
	}
	return err == nil, err
}

// askIfAlike is needed since registries of different makes lay out one schema differently.
func (p *Pair) askIfAlike(ctx context.Context, source, target subjects.Version) (bool, error) {
	whole, err := p.source.Get(ctx, source.Subject, source.Number)
	if err != nil {
		return false, err
	}
	id, err := p.target.IDOf(ctx, target.Subject, whole)
	return id == source.ID, err
}

func (p *Pair) readFacts(ctx context.Context) error {
	f := p.flow
	listed, err := f.From.Admin.ListTopics(ctx, nil)
	if err != nil {
		return err
	}
	lists, err := f.Journal.TopicLists()
	if err != nil {
		return err
	}
	p.facts = subjects.Facts{Source: p.source.catalog, Target: p.target.catalog, Topics: map[string]bool{}, Forced: f.Schemas.Subjects.Passes}
	for _, name := range listed.Names() {
		p.facts.Topics[name] = true
	}
	p.facts.CopyOf = func(topic string) string {
		if f.Policy.IsHeartbeat(topic) {
			return ""
		}
		return f.RouteTopic(topic, lists).CopyName()
	}
	p.facts.Echoes, err = p.readEchoes(ctx)
	return err
}

// readEchoes returns the subjects that a flow from the target keeps. It runs after the source's listing, and that
// flow takes a subject before it imports into it, so none is missed.
func (p *Pair) readEchoes(ctx context.Context) (map[string]bool, error) {
	identified := p.flow.Fork()
	if identified.Clusters == (journal.Identity{}) { // a command has not asked yet
		if err := identified.Identify(ctx); err != nil {
			return nil, err
		}
	}
	neighbours, err := p.intoSource.Read(ctx, nil)
	echoes := map[string]bool{}
	for _, n := range neighbours {
		if n.Denied() || !identified.IsReverse(n) {
			continue
		} else if n.Err != nil {
			return nil, n.Err
		}
		for name, subject := range takenBy(n.Journal, p.source.Context) {
			echoes[name] = echoes[name] || !subject.Moved
		}
	}
	return echoes, err
}

// takenBy returns the subjects of a context that a flow has imported into.
func takenBy(flowJournal *store.Store, context string) map[string]journal.TakenSubject {
	return store.Get(flowJournal, func(state *journal.State) map[string]journal.TakenSubject { return state.Subjects(context) })
}

// faultOf says why the target cannot have a subject, or is nil.
func (p *Pair) faultOf(s *subjects.Subject) *problem.Problem {
	if s.Conflict == nil {
		return problem.From(p.refused[s])
	}
	f, wanted, present := p.flow, s.Conflict.Wanted, s.Conflict.Present
	fault := &problem.Problem{
		Kind: problem.Schemas,
		Cause: fmt.Sprintf("schema id %d is version %d of %s on %s, and another schema on %s, version %d of %s, so consumers there would decode records wrongly",
			wanted.ID, wanted.Number, wanted.Subject, f.Source, f.Target, present.Number, present.Subject),
		Remedy: fmt.Sprintf("set %s.kferry.schemas.context to a new name, and have the copies' consumers use that context", f.Name()),
	}
	if wanted.ID != present.ID {
		fault.Cause = fmt.Sprintf("version %d of %s has schema id %d on %s, but version %d of %s has id %d on %s, and kferry overwrites no schema",
			wanted.Number, wanted.Subject, wanted.ID, f.Source, present.Number, present.Subject, present.ID, f.Target)
		fault.Remedy += fmt.Sprintf("; or, if no record on %s needs that version, delete it there permanently", f.Target)
	}
	return fault
}

func (p *Pair) faulty() (faulty []*subjects.Subject) {
	for _, s := range p.plan.Subjects {
		if s.Conflict != nil || p.refused[s] != nil {
			faulty = append(faulty, s)
		}
	}
	return faulty
}
