package check

import (
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// Report is the outcome of a check. It holds no secret.
type Report struct {
	File     string           `json:"file"`
	OK       bool             `json:"ok"` // no finding is a failure
	Offline  bool             `json:"offline"`
	Flows    []Flow           `json:"flows"`
	Details  []Detail         `json:"details"` // one for each of Flows
	Warnings []config.Warning `json:"warnings"`
	Scripts  []Script         `json:"scripts"`
}

// Flow is what MirrorMaker 2 would also make of a flow's keys.
type Flow struct {
	Source            string             `json:"source"`
	Target            string             `json:"target"`
	SourceBootstrap   []string           `json:"source_bootstrap"`
	SourceProtocol    string             `json:"source_protocol"`
	SourceUser        string             `json:"source_user"`
	TargetBootstrap   []string           `json:"target_bootstrap"`
	TargetProtocol    string             `json:"target_protocol"`
	TargetUser        string             `json:"target_user"`
	ReplicationFactor int16              `json:"replication_factor"`
	SyncGroupOffsets  bool               `json:"sync_group_offsets"`
	CheckpointsTopic  string             `json:"checkpoints_topic"`
	Topics            map[string]*string `json:"topics"` // to the name on the target; null if left out
	Groups            map[string]bool    `json:"groups"`
}

// Detail is the reasons behind a Flow, and what its clusters said.
type Detail struct {
	Source   string           `json:"source"`
	Target   string           `json:"target"`
	Settings []config.Setting `json:"settings"`
	Topics   []Name           `json:"topics"`
	Groups   []Name           `json:"groups"`
	Findings []Finding        `json:"findings"`

	flow config.Flow
}

// Name is the fate of a topic or a group.
type Name struct {
	Name   string `json:"name"`
	Copied bool   `json:"copied"`
	Target string `json:"target,omitempty"`
	Rule   string `json:"rule"`
}

// Level says how a test went.
type Level string

// The levels.
const (
	Passed Level = "ok"
	Warned Level = "warning" // the copy can run, but something is lost or may go wrong later
	Failed Level = "failed"  // the copy, or a feature that the file asks for, cannot work
)

func levelIf[Fails ~bool](fails Fails) Level {
	if fails {
		return Failed
	}
	return Warned
}

// Test names what a finding is about.
type Test string

// The tests, in the order in which they are shown.
const (
	Reach    Test = "reach"
	Names    Test = "names"
	Rights   Test = "rights"
	Replicas Test = "replicas"
	Limits   Test = "limits"
	Offsets  Test = "offsets"
	Schemas  Test = "schemas"
)

// Finding is one result of a test.
type Finding struct {
	Level   Level        `json:"level"`
	Test    Test         `json:"test"`
	Kind    problem.Kind `json:"kind,omitempty"`
	Message string       `json:"message"`
	Remedy  string       `json:"remedy,omitempty"`
}

func (r Report) count(level Level) (n int) {
	for _, detail := range r.Details {
		for _, finding := range detail.Findings {
			if finding.Level == level {
				n++
			}
		}
	}
	return n
}

// maxAlike keeps one missing right on ten thousand topics from burying everything else.
const maxAlike = 5

// findings collects a flow's findings, in series of those that differ only in a name.
type findings struct {
	series []*series
}

type series struct {
	name  string
	shown []Finding
	more  int
}

func (f *findings) add(name string, finding Finding) {
	at := slices.IndexFunc(f.series, func(s *series) bool {
		return s.name == name && s.shown[0].Level == finding.Level && s.shown[0].Test == finding.Test
	})
	if at < 0 {
		at, f.series = len(f.series), append(f.series, &series{name: name})
	}
	switch s := f.series[at]; {
	case slices.Contains(s.shown, finding):
	case len(s.shown) < maxAlike:
		s.shown = append(s.shown, finding)
	default:
		s.more++
	}
}

// report adds a problem, unless err is nil.
func (f *findings) report(level Level, test Test, series string, err error) {
	if p := problem.From(err); p != nil {
		f.add(series, Finding{Level: level, Test: test, Kind: p.Kind, Message: p.Cause, Remedy: p.Remedy})
	}
}

func (f *findings) warnf(test Test, series string, kind problem.Kind, remedy, format string, args ...any) {
	f.add(series, Finding{Level: Warned, Test: test, Kind: kind, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}

func (f *findings) passf(test Test, format string, args ...any) {
	f.add("", Finding{Level: Passed, Test: test, Message: fmt.Sprintf(format, args...)})
}

// troubles counts the findings that are not passes. A step that leaves it unchanged went well.
func (f *findings) troubles(tests ...Test) (n int) {
	for _, s := range f.series {
		if s.shown[0].Level != Passed && slices.Contains(tests, s.shown[0].Test) {
			n += len(s.shown) + s.more
		}
	}
	return n
}

func (f *findings) list() []Finding {
	all := []Finding{}
	for _, test := range []Test{Reach, Names, Rights, Replicas, Limits, Offsets, Schemas} {
		for _, s := range f.series {
			if first := s.shown[0]; first.Test == test {
				all = append(all, s.shown...)
				if s.more > 0 {
					all = append(all, Finding{Level: first.Level, Test: test, Kind: first.Kind, Message: fmt.Sprintf("and %d more like these", s.more)})
				}
			}
		}
	}
	return all
}
