package schemas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// importer carries out one plan.
type importer struct {
	*Pair
	mu       sync.Mutex
	refused  map[string]error // by name on the target
	imported int
}

// apply imports what the target lacks. It deletes only in subjects that the flow has imported into, and returns
// those that it has imported into now.
func (p *Pair) apply(ctx context.Context) (filled []*subjects.Subject, err error) {
	if len(p.plan.Steps(func(*subjects.Subject) bool { return true })) == 0 {
		return nil, nil
	}
	if err := p.flow.Journal.Sync(ctx); err != nil {
		return nil, err
	}
	taken := takenBy(p.flow.Journal, p.target.Context)
	rounds := p.plan.Steps(func(s *subjects.Subject) bool {
		if _, lacking := s.Count(); lacking > 0 {
			filled = append(filled, s)
			return true
		}
		subject, isTaken := taken[s.Target]
		return isTaken && !subject.Moved
	})
	i := importer{Pair: p, refused: map[string]error{}}
	p.planned = false // until all of it is done
	if err := i.take(ctx, filled, taken); err != nil {
		return nil, err
	}
	for _, round := range rounds {
		if err := parallel.Try(ctx, round, atOnce, func(ctx context.Context, _ int, step subjects.Step) error { return i.do(ctx, step) }); err != nil {
			return nil, err
		}
	}
	if i.imported > 0 {
		p.flow.Log.Info("copied schemas", "subjects", len(filled), "versions", i.imported)
	}
	// A move may have opened one of them just before it was locked here.
	if _, err := followMoves(ctx, p.flow, p.target.Client, func(s journal.TakenSubject) bool {
		return s.Moved && slices.ContainsFunc(filled, func(other *subjects.Subject) bool { return other.Target == s.Name })
	}); err != nil {
		return nil, err
	}
	p.facts.Alike = func(source, target subjects.Version) bool { return p.alike[[2][16]byte{source.Digest, target.Digest}] }
	p.plan, p.planned, p.refused = subjects.Make(p.facts), len(i.refused) == 0, map[*subjects.Subject]error{}
	for _, s := range p.plan.Subjects {
		if _, lacking := s.Count(); lacking > 0 {
			p.refused[s] = i.refused[s.Target]
		}
	}
	maps.DeleteFunc(p.refused, func(_ *subjects.Subject, err error) bool { return err == nil })
	return filled, nil
}

// take puts subjects on record, and locks them.
func (i *importer) take(ctx context.Context, filled []*subjects.Subject, taken map[string]journal.TakenSubject) error {
	if len(filled) == 0 {
		return nil
	}
	if fault, err := i.whyNoImport(ctx); fault != nil || err != nil {
		for _, s := range filled {
			i.refused[s.Target] = fault
		}
		return err
	}
	var records []journal.Record
	for _, s := range filled {
		if record := (journal.Subject{Context: i.target.Context, Name: s.Target, Topic: s.Topic}); taken[s.Target].Subject != record {
			records = append(records, record)
		}
	}
	if err := i.flow.Journal.Append(ctx, records...); err != nil {
		return err
	}
	return parallel.Try(ctx, filled, atOnce, func(ctx context.Context, _ int, s *subjects.Subject) error {
		return i.noteRefusal(s, i.target.Lock(ctx, s.Target), func(why string) error {
			return i.cannotImport("it refuses the mode IMPORT for "+s.Target+": "+why, "set mode.mutability=true there; or ")
		})
	})
}

// whyNoImport returns the fault of a target that cannot import at all.
func (p *Pair) whyNoImport(ctx context.Context) (fault, err error) {
	if hasModes, err := p.target.HasModes(ctx); hasModes || err != nil {
		return nil, err
	}
	return p.cannotImport("it has no mode IMPORT, as Karapace has none", ""), nil
}

func (p *Pair) cannotImport(why, remedy string) error {
	return &problem.Problem{Kind: problem.Schemas, Cause: p.target.Name + " cannot import schemas: " + why, Remedy: remedy + registry.CopyTheTopic}
}

// noteRefusal gives up a subject if err is the target's refusal, and returns any other error.
func (i *importer) noteRefusal(s *subjects.Subject, err error, explain func(why string) error) error {
	refusal, ok := errors.AsType[*registry.Refusal](err)
	if !ok {
		return err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.refused[s.Target] = explain(refusal.Message)
	return nil
}

func (i *importer) do(ctx context.Context, step subjects.Step) error {
	i.mu.Lock()
	givenUp := i.refused[step.Subject.Target] != nil
	i.mu.Unlock()
	if givenUp {
		return nil
	}
	var err error
	if step.Imports {
		err = i.importVersion(ctx, step)
	}
	if step.Deletes && err == nil {
		err = i.deleteVersion(ctx, step)
	}
	return i.noteRefusal(step.Subject, err, func(why string) error {
		return &problem.Problem{
			Kind:   problem.Schemas,
			Cause:  fmt.Sprintf("%s refuses version %d of %s, with schema id %d: %s", i.target.Name, step.Number, step.Subject.Target, step.ID, why),
			Remedy: "mend that, and the flow tries again by itself; or set kferry.schemas.context to a new name",
		}
	})
}

func (i *importer) importVersion(ctx context.Context, step subjects.Step) error {
	whole, err := i.source.Get(ctx, step.Subject.Name, step.Number)
	if _, refused := errors.AsType[*registry.Refusal](err); refused || err == nil && whole.ID != step.ID {
		return errChanged
	} else if err != nil {
		return err
	}
	id, err := i.target.Import(ctx, step.Subject.Target, whole)
	if err == nil && id != step.ID {
		return &registry.Refusal{Message: fmt.Sprintf("it has that schema under the id %d", id)}
	}
	if err == nil {
		i.note(step, false)
	}
	return err
}

// errChanged says that the source is no longer as it was listed.
var errChanged = errors.New("a schema was deleted from the source's registry while it was being copied")

// deleteVersion asks the source again, since a listing that changes under its reader can leave a version out. A delete that
// the target refuses, as when one of its own schemas refers to the version, harms no record.
func (i *importer) deleteVersion(ctx context.Context, step subjects.Step) error {
	live, err := i.source.IsLive(ctx, step.Subject.Name, step.Number)
	if err == nil && !live {
		if err = i.target.SoftDelete(ctx, step.Subject.Target, step.Number); err == nil {
			i.note(step, true)
		}
	}
	if refusal, ok := errors.AsType[*registry.Refusal](err); ok {
		i.flow.Log.Warn("a schema version was not deleted", "subject", step.Subject.Target, "version", step.Number, "cause", refusal.Message)
		return nil
	}
	return err
}

func (i *importer) note(step subjects.Step, deleted bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	v := step.Version
	if v.Subject, v.Deleted = step.Subject.Target, deleted; !deleted {
		i.imported++
	}
	i.target.put(v)
}
