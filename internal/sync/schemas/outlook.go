package schemas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/registry"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// outlook is what a plan means for the flow, and for a move.
type outlook struct {
	counts   journal.SchemaCounts
	findings []readiness.Finding
	fault    error // the first
}

func (p *Pair) faultsByTopic() map[string]*problem.Problem {
	faults := make(map[string]*problem.Problem, len(p.plan.Topics))
	for _, topic := range p.plan.Topics {
		faults[topic] = nil
	}
	for topic, s := range p.plan.Blocked(p.faulty()) {
		faults[topic] = p.faultOf(s)
	}
	return faults
}

func (p *Pair) outlook() (o outlook) {
	var waiting []*subjects.Subject
	for _, s := range p.plan.Subjects {
		versions, lacking := s.Count()
		o.counts.Subjects, o.counts.Versions, o.counts.Lacking = o.counts.Subjects+1, o.counts.Versions+versions, o.counts.Lacking+lacking
		if lacking > 0 && !s.Held && p.refused[s] == nil {
			waiting = append(waiting, s)
		}
	}
	faulty := p.faulty()
	if len(faulty) > 0 {
		o.fault = p.faultOf(faulty[0])
	}
	o.findings = slices.Concat(p.findings(faulty, func(s *subjects.Subject) readiness.Finding {
		return readiness.Finding{Kind: readiness.Unreadable, Cause: p.faultOf(s).Cause, Remedy: p.faultOf(s).Remedy}
	}), p.findings(waiting, func(s *subjects.Subject) readiness.Finding {
		_, lacking := s.Count()
		return readiness.Finding{
			Kind: readiness.Schemas, Cause: fmt.Sprintf("%s lacks %s of subject %s", p.target.Name, display.Plural(lacking, "version"), s.Target),
			Remedy: "let the flow copy them; 'kferry status' says what is wrong if it does not",
		}
	}))
	return o
}

// findings has one for each subject, which bears on the topics that may need it.
func (p *Pair) findings(faulty []*subjects.Subject, describe func(*subjects.Subject) readiness.Finding) (findings []readiness.Finding) {
	blocked, topics := p.plan.Blocked(faulty), map[*subjects.Subject][]string{}
	for _, topic := range slices.Sorted(maps.Keys(blocked)) {
		topics[blocked[topic]] = append(topics[blocked[topic]], topic)
	}
	for _, s := range faulty {
		f := describe(s)
		f.Subject, f.Topics = s.Name, topics[s]
		findings = append(findings, f)
	}
	return findings
}

func whileDown(err error) *problem.Problem {
	p := *problem.From(err)
	p.Cause += ", so records may be on the target without their schemas"
	return &p
}

func downFinding(err error) readiness.Finding {
	return readiness.Finding{Kind: readiness.Schemas, Cause: whileDown(err).Cause, Remedy: whileDown(err).Remedy}
}

// Findings compares the registries afresh, and returns what stands against a move.
func (p *Pair) Findings(ctx context.Context) ([]readiness.Finding, error) {
	if _, err := p.compare(ctx); errors.Is(err, registry.ErrDown) {
		return []readiness.Finding{downFinding(err)}, nil
	} else if err != nil {
		return nil, err
	}
	return p.outlook().findings, nil
}
