package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config/topology"
)

// State is the fold of a journal. Any two readers that have read to the same offset agree on where each lane
// stands, whatever the cleaner has removed. It is not safe for concurrent use, and hands out copies only.
type State struct {
	producers  []Producer
	slots      map[slot][]*Claim // by number, and within a number in the order written
	claimsRead int
	lanes      map[partitionName][]Lane
	losses     map[string]Loss
	copies     map[string]Copy
	relays     map[string][]topology.Path
	handbacks  map[partitionName]Handback
	orders     map[string]Record
	ordersRead int
	observed   GroupsObserved
	latest     map[string]Record // by key: the kinds of record that need no index of their own

	restarts     map[Lane]Restart
	moves        map[string]Move
	lastFailover int64
	settlements  map[partitionName][]Settlement
	identity     *Identity

	foreign    int
	unreadable map[string]*problem.Problem // by key: a tombstone clears it
}

type partitionName struct {
	topic     string
	partition int32
}

// NewState returns the state of an empty journal.
func NewState() *State {
	return &State{
		slots:       map[slot][]*Claim{},
		lanes:       map[partitionName][]Lane{},
		losses:      map[string]Loss{},
		copies:      map[string]Copy{},
		relays:      map[string][]topology.Path{},
		handbacks:   map[partitionName]Handback{},
		orders:      map[string]Record{},
		latest:      map[string]Record{},
		restarts:    map[Lane]Restart{},
		moves:       map[string]Move{},
		settlements: map[partitionName][]Settlement{},
		unreadable:  map[string]*problem.Problem{},
	}
}

// Apply folds in the record at an offset of the journal. A nil value is a tombstone.
func (s *State) Apply(offset int64, key, value []byte) {
	delete(s.unreadable, string(key))
	record := parseKey(string(key))
	if value == nil {
		if record != nil {
			record.removeFrom(s)
		}
		return
	}
	switch version := versionOf(value); {
	case version > Version:
		s.unreadable[string(key)] = &problem.Problem{
			Kind:   problem.Journal,
			Cause:  fmt.Sprintf("the journal has a record of format version %d at offset %d, and this kferry reads up to version %d", version, offset, Version),
			Remedy: "upgrade kferry to the release that wrote it",
		}
	case record == nil:
		s.foreign++
	case version < 1 || json.Unmarshal(value, record) != nil:
		s.unreadable[string(key)] = &problem.Problem{
			Kind:   problem.Journal,
			Cause:  fmt.Sprintf("the journal record at offset %d has kferry's key %q and a value that kferry did not write", offset, key),
			Remedy: "stop whatever writes to the journal, then write a tombstone for that key, as with kafka-console-producer's parse.key and null.marker",
		}
	default:
		record.addTo(s)
	}
}

// All returns the records of one kind that are kept by key alone, in the order of their keys.
func All[R Record](s *State) []R {
	var all []R
	for _, record := range s.latest {
		if wanted, ok := record.(R); ok {
			all = append(all, wanted)
		}
	}
	slices.SortFunc(all, func(a, b R) int { return strings.Compare(a.Key(), b.Key()) })
	return all
}

// Err says why the state cannot be trusted, if it cannot.
func (s *State) Err() error {
	if len(s.unreadable) == 0 {
		return nil
	}
	return s.unreadable[slices.Min(slices.Collect(maps.Keys(s.unreadable)))]
}

// Foreign counts the records that were passed over because their keys are not kferry's.
func (s *State) Foreign() int { return s.foreign }

// Producers returns the flow's producer ids in the order written.
func (s *State) Producers() []Producer { return slices.Clone(s.producers) }

// Lanes returns every lane that has claimed a chain, by topic and partition. Lanes of one name are in
// the order in which they first appeared.
func (s *State) Lanes() []Lane {
	var all []Lane
	for _, name := range slices.SortedFunc(maps.Keys(s.lanes), func(a, b partitionName) int {
		return cmp.Or(strings.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
	}) {
		all = append(all, s.lanesOf(name)...)
	}
	return all
}

// CopiedNames yields the source and target topic of each lane, in no order and not once only.
func (s *State) CopiedNames(yield func(topic, target string) bool) {
	for _, lanes := range s.lanes {
		for _, lane := range lanes {
			if !yield(lane.Topic, lane.Target) {
				return
			}
		}
	}
}

// LanesOf returns the lanes that a source partition has had under all ids and target names, oldest first.
func (s *State) LanesOf(topic string, partition int32) []Lane {
	return s.lanesOf(partitionName{topic, partition})
}

func (s *State) claim(id ChainID) *Claim {
	for _, claim := range slices.Backward(s.slots[id.Lane.slot()]) {
		if claim.ChainID == id {
			return claim
		}
		if claim.Number < id.Number {
			break
		}
	}
	return nil
}

// Claim is a chain and what has been recorded of it.
type Claim struct {
	Chain
	Points   []Point   // by sequence
	Pendings []Pending // likewise

	order int // among the claims read
}

// Furthest returns the chain's highest point, or its beginning if it has none.
func (c Claim) Furthest() Point {
	if len(c.Points) == 0 {
		return c.Beginning()
	}
	return c.Points[len(c.Points)-1]
}

// History is what the journal says of one lane.
type History struct {
	Lane    Lane
	Chains  []Claim // the claims that won, by number
	Losers  []Chain
	Highest int64    // the highest number claimed on the target partition by any lane, or 0
	Others  []Lane   // lanes of the same source name and partition, under other ids or target names
	Restart *Restart // the chains that came before it are left out
}

// History returns a copy of a lane's history, which includes the time before its topics had ids. Its Lane
// is the newest name that the journal has for it.
func (s *State) History(lane Lane) History {
	lineage := s.lineage(lane)
	history := History{Lane: lineage[len(lineage)-1]}
	restart, restarted := s.restarts[lineage[0]]
	if restarted {
		history.Restart = &restart
	}
	for _, claim := range s.claimsOf(lineage) {
		won := claim.Number > history.Highest
		history.Highest = claim.Number
		switch {
		case !slices.Contains(lineage, claim.Lane), claim.Number <= restart.After:
		case won:
			history.Chains = append(history.Chains, Claim{Chain: claim.Chain, Points: slices.Clone(claim.Points), Pendings: slices.Clone(claim.Pendings)})
		default:
			history.Losers = append(history.Losers, claim.Chain)
		}
	}
	history.Highest = max(history.Highest, s.highestBeforeID(lane))
	history.Others = slices.DeleteFunc(s.LanesOf(lane.Topic, lane.Partition), func(other Lane) bool { return other == history.Lane })
	return history
}

// Predecessor returns the last lane before this one between topics of the same two names.
func (h History) Predecessor() (before Lane, ok bool) {
	for _, other := range h.Others {
		if other.Target == h.Lane.Target {
			before, ok = other, true
		}
	}
	return before, ok
}

// TargetReplaced reports whether the lane's predecessor wrote to another life of the target topic.
func (h History) TargetReplaced() bool {
	before, ok := h.Predecessor()
	return ok && !before.TargetID.Matches(h.Lane.TargetID)
}

// Current returns the index of the highest chain that has a point, or of the first chain if none has.
// Later claims may be a stale worker's, and say nothing of how far the lane has come.
func (h History) Current() int {
	for i, claim := range slices.Backward(h.Chains) {
		if len(claim.Points) > 0 {
			return i
		}
	}
	return 0
}

// ProducerIDs returns the ids alone.
func (s *State) ProducerIDs() (ids []int64) {
	for _, producer := range s.producers {
		ids = append(ids, producer.ID)
	}
	return ids
}

// HighestEpoch returns the highest producer epoch in which any lane has its newest claim.
func (s *State) HighestEpoch() (highest int16) {
	for _, claims := range s.slots {
		highest = max(highest, claims[len(claims)-1].Epoch)
	}
	return highest
}
