package schemas

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/sync/subjects"
)

// Report is a comparison of a flow's registries.
type Report struct {
	Source  string `json:"source"`
	Target  string `json:"target"`
	Context string `json:"context,omitempty"` // on the target
	OK      bool   `json:"ok"`                // no subject differs
	journal.SchemaCounts
	Copies []Copy `json:"copies"`
}

// Copy is a subject that the target has to have.
type Copy struct {
	Subject       string `json:"subject"`
	TargetSubject string `json:"target_subject"`
	Topic         string `json:"topic,omitempty"` // that it is named after
	Versions      int    `json:"versions"`
	Locked        bool   `json:"locked"`

	Lacking       []int            `json:"lacking,omitempty"`   // by number
	Undeleted     []int            `json:"undeleted,omitempty"` // which only the source has deleted
	ConfigDiffers bool             `json:"config_differs,omitempty"`
	Problem       *problem.Problem `json:"problem,omitempty"`
	Blocks        []string         `json:"blocks,omitempty"` // these source topics
}

// Difference is for people. It is empty if there is none.
func (c Copy) Difference() string {
	switch {
	case c.Problem != nil:
		return c.Problem.Error()
	case len(c.Lacking) > 0:
		return fmt.Sprintf("the target lacks %s, from version %d", display.Plural(len(c.Lacking), "version"), c.Lacking[0])
	case len(c.Undeleted) > 0:
		return fmt.Sprintf("only the source has deleted %s, from version %d", display.Plural(len(c.Undeleted), "version"), c.Undeleted[0])
	case c.ConfigDiffers:
		return "its config differs"
	}
	return ""
}

// Depth says how much a comparison asks.
type Depth int

// The depths.
const (
	Versions Depth = iota // all that records need
	Configs               // those too, at two requests a subject
	Imports               // versions, and whether the target can import those that it lacks
)

// Compare changes nothing. The flow has both sides' clients, and its journal has been read if there is one.
func Compare(ctx context.Context, f *flow.Flow, depth Depth) (Report, error) {
	p, err := Open(f)
	if err != nil {
		return Report{}, err
	}
	defer p.Close()
	if _, err := p.compare(ctx); err != nil {
		return Report{}, err
	}
	if depth == Imports {
		if fault, err := p.whyNoImport(ctx); fault != nil || err != nil {
			return Report{}, cmp.Or(err, fault)
		}
	}
	report := Report{Source: f.Source, Target: f.Target, Context: p.target.Context, SchemaCounts: p.outlook().counts, Copies: make([]Copy, len(p.plan.Subjects))}
	blocks, taken := map[*subjects.Subject][]string{}, takenBy(f.Journal, p.target.Context)
	for topic, s := range p.plan.Blocked(p.faulty()) {
		blocks[s] = append(blocks[s], topic)
	}
	err = parallel.Try(ctx, p.plan.Subjects, atOnce, func(ctx context.Context, i int, s *subjects.Subject) error {
		subject, isTaken := taken[s.Target]
		c := &report.Copies[i]
		*c = Copy{
			Subject: s.Name, TargetSubject: s.Target, Topic: s.Topic, Versions: len(s.Copies), Locked: isTaken && !subject.Open,
			Problem: p.faultOf(s), Blocks: slices.Sorted(slices.Values(blocks[s])),
		}
		for _, version := range s.Copies {
			if version.Lacking {
				c.Lacking = append(c.Lacking, version.Number)
			} else if version.Undeleted {
				c.Undeleted = append(c.Undeleted, version.Number)
			}
		}
		if depth != Configs || c.Difference() != "" {
			return nil
		}
		config, err := p.lackingConfig(ctx, s)
		c.ConfigDiffers = config != nil
		return err
	})
	report.OK = !slices.ContainsFunc(report.Copies, func(c Copy) bool { return c.Difference() != "" })
	return report, err
}
