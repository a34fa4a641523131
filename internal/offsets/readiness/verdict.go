package readiness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
)

// Readiness sums up the findings that are not routine. It appears in JSON, so its values never change.
type Readiness string

// The degrees of readiness.
const (
	Ready    Readiness = "ready"
	Replays  Readiness = "replays"   // there is a cost
	NotReady Readiness = "not-ready" // there is a blocker or a gap
)

// Standing is the verdict on a group, a topic or a whole flow.
type Standing struct {
	CanMove       bool      `json:"can_move" doc:"It has no blocker and no gap"`
	Readiness     Readiness `json:"readiness" enum:"ready,replays,not-ready" doc:"How it would stand once its applications had stopped"`
	Reread        int64     `json:"reread_records" doc:"Records that would be read again"`
	Skipped       int64     `json:"skipped_records" doc:"Unread records that the copy lacks for good"`
	Stranded      int64     `json:"stranded_records" doc:"Records that would stay on the source if it were lost now"`
	StrandedKnown bool      `json:"stranded_known" doc:"False while the source cannot be asked: there may then be more"`
	Findings      []Finding `json:"findings" nullable:"false" doc:"In the order in which to deal with them"`
}

// Subject is a group or a source topic.
type Subject struct {
	Name string `json:"name"`
	Standing
}

// Verdict is the verdict on a flow.
type Verdict struct {
	Standing
	Groups []Subject `json:"groups"` // in the order of the facts, as are the topics
	Topics []Subject `json:"topics"`
}

// Judge gives the verdict.
func Judge(facts Facts) Verdict {
	j := judge{Facts: facts}
	for _, g := range facts.Groups {
		j.group(g)
	}
	for _, topic := range facts.Topics {
		j.topic(topic)
	}
	j.access()
	for _, cause := range facts.Errors {
		j.add(Finding{Kind: Error, Cause: cause, Remedy: statusRemedy})
	}
	for _, f := range facts.Remembered {
		j.add(f)
	}
	slices.SortStableFunc(j.findings, func(a, b Finding) int { return cmp.Compare(a.urgency(), b.urgency()) })
	return j.sumUp()
}

// urgency puts last what is done at the very moment of the move, and what only costs.
func (f Finding) urgency() int {
	switch {
	case f.Level == Cost:
		return 3
	case f.Routine:
		return 2
	case f.Level == Gap:
		return 1
	}
	return 0
}

type judge struct {
	Facts
	findings []Finding
}

func (j *judge) add(f Finding) {
	f.Level, f.Accepted = f.Kind.Level(), slices.Contains(j.Accepted, f.Kind)
	j.findings = append(j.findings, f)
}

func (j *judge) sumUp() Verdict {
	// Both hold places in j.findings. A finding that bears on nothing in particular bears on everything.
	byGroup, byTopic := map[string][]int{}, map[string][]int{}
	var general, all []int
	for i, f := range j.findings {
		all = append(all, i)
		for _, name := range f.Groups {
			byGroup[name] = append(byGroup[name], i)
		}
		for _, name := range f.Topics {
			byTopic[name] = append(byTopic[name], i)
		}
		if len(f.Groups)+len(f.Topics) == 0 && f.Subject == "" {
			general = append(general, i)
		}
	}
	verdict := Verdict{Standing: j.standing(all, j.Topics), Groups: []Subject{}, Topics: []Subject{}}
	topics := make(map[string]Topic, len(j.Topics))
	for i, topic := range j.Topics {
		topics[topic.Name] = topic
		verdict.Topics = append(verdict.Topics, Subject{topic.Name, j.standing(slices.Concat(general, byTopic[topic.Name]), j.Topics[i:i+1])})
	}
	for _, g := range j.Groups {
		places := slices.Concat(general, byGroup[g.Name])
		var used []Topic
		for _, name := range g.Topics() {
			// The rights of others on a topic are no concern of the group's.
			places = append(places, slices.DeleteFunc(slices.Clone(byTopic[name]), func(i int) bool { return j.findings[i].Level == Gap })...)
			used = append(used, topics[name])
		}
		verdict.Groups = append(verdict.Groups, Subject{g.Name, j.standing(places, used)})
	}
	return verdict
}

func (j *judge) standing(places []int, topics []Topic) Standing {
	s := Standing{CanMove: true, Readiness: Ready, StrandedKnown: true, Findings: []Finding{}}
	slices.Sort(places)
	for _, i := range slices.Compact(places) {
		f := j.findings[i]
		s.Findings, s.CanMove = append(s.Findings, f), s.CanMove && !f.Stands()
		if f.Stands() && !f.Routine {
			s.Readiness = NotReady
		} else if f.Level == Cost && s.Readiness == Ready {
			s.Readiness = Replays
		}
		switch f.Kind {
		case Reread, Recount, State:
			s.Reread += f.Records
		case Missing:
			s.Skipped += f.Records
		}
	}
	for _, topic := range topics {
		s.Stranded, s.StrandedKnown = s.Stranded+topic.Uncopied, s.StrandedKnown && !topic.Unsure
	}
	return s
}

// Topics returns the source topics that the group reads, or keeps its state in.
func (g Group) Topics() (names []string) {
	for _, r := range g.Readings {
		names = append(names, r.Topic)
	}
	if g.App != nil {
		for _, topic := range g.App.State {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Word is the standing in a cell of a table.
func (s Standing) Word() string {
	if s.Readiness != NotReady && !s.CanMove {
		return string(s.Readiness) + " once stopped"
	}
	return string(s.Readiness)
}

// Figures are the records that would be read again, skipped and stranded, as cells of a table.
func (s Standing) Figures() []string {
	stranded := display.Count(s.Stranded)
	if !s.StrandedKnown {
		stranded += "+"
	}
	return []string{display.Count(s.Reread), display.Count(s.Skipped), stranded}
}

// Summary is the standing in a line, with the first finding that is not routine.
func (s Standing) Summary() string {
	if s.Readiness != NotReady {
		return s.Word()
	}
	at := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Stands() && !f.Routine })
	return fmt.Sprintf("%s: %s; 'kferry ready' says what to do", s.Word(), s.Findings[at].Cause)
}

// Hindrances returns the findings that keep some application from starting well after a move, accepted or not.
func (s Standing) Hindrances() []Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool {
		return f.Level != Gap && !slices.Contains([]Kind{TargetTransaction, State, Offsets, Error}, f.Kind)
	})
}
