package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// Selection narrows a switchover or a failover. Empty lists mean all.
type Selection struct {
	Groups []string
	Topics []string // by their names on the source
}

func (s Selection) isAll() bool { return len(s.Groups)+len(s.Topics) == 0 }

// concerns reports whether something that bears on some groups and source topics bears on a selection that
// moves others. What bears on nothing in particular does.
func (s Selection) concerns(subject string, groups, topics, movedGroups, movedTopics []string) bool {
	among := func(names, others []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(others, name) })
	}
	return s.isAll() || subject == "" || among(groups, movedGroups) || among(topics, movedTopics)
}

func selects(names []string, name string) bool {
	return len(names) == 0 || slices.Contains(names, name)
}

// splits reports whether a choice of topics leaves some of an application's state behind.
func splits(topics []string, app *readiness.App) bool {
	return slices.ContainsFunc(app.State, func(t readiness.StateTopic) bool { return !selects(topics, t.Name) })
}

// Outcome is what becomes of a group. Outcomes appear in JSON, so they never change.
type Outcome string

// The outcomes.
const (
	ToMove    Outcome = "to-move"   // its offsets on the target are to be changed
	Moved     Outcome = "moved"     // they have been
	Unchanged Outcome = "unchanged" // they are right as they are
	Refused   Outcome = "refused"   // they cannot be changed, as Reason says
)

// GroupMove is one group's part of a switchover or a failover.
type GroupMove struct {
	Name    string   `json:"name"`
	Outcome Outcome  `json:"outcome"`
	Reason  string   `json:"reason,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Observed is when its positions were last known to be current. A failover sets it.
	Observed   time.Time    `json:"observed,omitzero"`
	AgeSeconds *int64       `json:"age_seconds,omitempty"`
	Share      bool         `json:"share,omitempty"` // it is a share group, whose offsets are where it starts to deliver
	Offsets    []OffsetMove `json:"offsets"`
}

// OffsetMove is a group's offset on one partition.
type OffsetMove struct {
	SourceTopic  string          `json:"source_topic"`
	Topic        string          `json:"topic"` // on the target
	Partition    int32           `json:"partition"`
	SourceOffset int64           `json:"source_offset"`
	Old          *int64          `json:"old"` // on the target; null if it has none
	New          int64           `json:"new"`
	Exact        bool            `json:"exact"`
	Doubt        translate.Doubt `json:"doubt,omitempty"`
	Reread       int64           `json:"reread"`                   // records after the new offset that it has read
	Skipped      int64           `json:"skipped"`                  // records before it that it has not read, and that the target lacks
	AgeSeconds   *int64          `json:"age_seconds,omitempty"`    // a failover sets it
	Risk         *Risk           `json:"if_source_died,omitempty"` // a rehearsal sets it

	metadata string
}

// Risk is what a failover at this moment would cost a group on one partition.
type Risk struct {
	Checkpointed bool  `json:"checkpointed"` // if not, it would have no position, and the rest counts from the log's start
	Reread       int64 `json:"reread"`       // offsets on the target
	Lose         int64 `json:"lose"`         // records that it has not read, and that the target lacks
}

// newOffsetMove goes to a checkpoint, but never below a floor: what the group is known to have read on the target.
func newOffsetMove(c placement.Checkpoint, current, floor int64) OffsetMove {
	move := OffsetMove{
		SourceTopic: c.SourceTopic, Topic: c.Topic, Partition: c.Partition, SourceOffset: c.Upstream,
		New: max(c.Downstream, floor), Doubt: c.Inexactness(), Reread: c.Reread, Skipped: c.Missing, metadata: c.Metadata,
	}
	move.Exact = move.Doubt == "" && move.Skipped == 0
	if current != placement.None {
		move.Old = &current
	}
	return move
}

func (m OffsetMove) changes() bool { return m.Old == nil || *m.Old != m.New }

func (g *GroupMove) note(text string) {
	if !slices.Contains(g.Notes, text) {
		g.Notes = append(g.Notes, text)
	}
}

func (g *GroupMove) add(move OffsetMove, translated int64, target string) {
	g.Offsets = append(g.Offsets, move)
	if move.changes() {
		g.Outcome = ToMove
	}
	if move.New > translated {
		g.note(fmt.Sprintf("%s: it is already further on %s, and is not moved back", move.Topic, target))
	}
}

func (g *GroupMove) refuse(reason string) { g.Outcome, g.Reason = Refused, reason }

func hasMembersOn(cluster string) string { return "it has members on " + cluster }

// Count returns how many of the groups have an outcome.
func Count(moves []GroupMove, outcome Outcome) (n int) {
	for _, g := range moves {
		if g.Outcome == outcome {
			n++
		}
	}
	return n
}

// commit carries out the moves, and notes how each went.
func (mover *Mover) commit(ctx context.Context, moves []GroupMove) {
	offsets := map[string][]kadm.Offset{}
	for _, g := range moves {
		for _, m := range g.Offsets {
			if g.Outcome == ToMove && m.changes() {
				offsets[g.Name] = append(offsets[g.Name], kadm.Offset{Topic: m.Topic, Partition: m.Partition, At: m.New, Metadata: m.metadata})
			}
		}
	}
	failed := map[string]error{}
	for _, g := range moves {
		if g.Share && len(offsets[g.Name]) > 0 {
			failed[g.Name] = mover.flow.To.Admin.SetShareOffsets(ctx, g.Name, offsets[g.Name])
			delete(offsets, g.Name)
		}
	}
	maps.Copy(failed, mover.flow.To.Admin.CommitForIdle(ctx, offsets))
	for i, g := range moves {
		switch err := failed[g.Name]; {
		case errors.Is(err, kafka.ErrGroupActive):
			moves[i].refuse(hasMembersOn(mover.flow.Target))
		case err != nil:
			moves[i].refuse(err.Error())
		case g.Outcome == ToMove:
			moves[i].Outcome = Moved
		}
	}
}

// unrepaired returns the source topics whose copies may hold deleted keys, as of the journal's last read.
func (mover *Mover) unrepaired() (topics []string) {
	mover.flow.Journal.View(func(state *journal.State) {
		for _, lane := range state.OwedRepairs() {
			topics = append(topics, lane.Topic)
		}
	})
	return slices.Compact(topics)
}

func namesOf(moves []GroupMove) (names []string) {
	for _, g := range moves {
		names = append(names, g.Name)
	}
	return names
}

func sharesOf(moves []GroupMove) map[string]bool {
	shares := map[string]bool{}
	for _, g := range moves {
		shares[g.Name] = g.Share
	}
	return shares
}
