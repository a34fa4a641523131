package journal

import (
	"cmp"
	"slices"

	"github.com/kferry/kferry/internal/record/batch"
)

// EpochsPerProducer is how many chains one producer id serves on a partition: an epoch has 15 bits.
const EpochsPerProducer = 1 << 15

// Producer is a producer id of the flow, written before the id's first batch. It tells other flows
// where the batches with that id came from.
type Producer struct {
	ID int64 `json:"-"`
	// Generation says which chains may use the id: those numbered Generation * EpochsPerProducer and up.
	Generation    int64  `json:"generation"`
	SourceCluster string `json:"source_cluster"`
	TargetCluster string `json:"target_cluster"`
}

// Key implements Record.
func (p Producer) Key() string { return "producer/" + decimal(p.ID) }

func (p Producer) addTo(s *State) {
	if !slices.Contains(s.producers, p) {
		s.producers = append(s.producers, p)
	}
}

func (p Producer) removeFrom(s *State) {
	s.producers = slices.DeleteFunc(s.producers, func(other Producer) bool { return other.ID == p.ID })
}

// Origin says why a chain starts where it does. It is empty for one that starts where the last one ended.
type Origin string

// The origins of a chain.
const (
	OriginStart   Origin = "start"   // the lane is new
	OriginMM2     Origin = "mm2"     // MirrorMaker 2 had copied up to here
	OriginLoss    Origin = "loss"    // what lies before was deleted or skipped
	OriginReset   Origin = "reset"   // an operator said where to go on
	OriginRewound Origin = "rewound" // the source's log was truncated to here
)

// Chain is a claim to one producer epoch on one lane. Sequence n of that epoch is the nth source
// record from Start that passes Filter. The first claim of a number wins.
type Chain struct {
	ChainID `json:"-"`

	Producer    int64        `json:"producer"` // -1 where the target allows no idempotent writes
	Epoch       int16        `json:"epoch"`
	Start       int64        `json:"start"`
	Target      int64        `json:"target"`       // no batch of the chain lies before this target offset
	SourceEpoch int32        `json:"source_epoch"` // the leader epoch of every source batch in the chain
	Filter      batch.Filter `json:"filter"`
	Private     bool         `json:"private,omitempty"`   // it crosses holes, so only its claimer can count it
	Identical   bool         `json:"identical,omitempty"` // it pads the target, so that each copy has its original's offset
	Drift       Drift        `json:"drift,omitzero"`      // the lane's, at the claim
	Origin      Origin       `json:"origin,omitempty"`
	Written     int64        `json:"written,omitempty"` // when it was claimed, in Unix milliseconds
}

// Key implements Record.
func (c Chain) Key() string { return "chain/" + c.key() }

// Beginning is the point that the claim itself states.
func (c Chain) Beginning() Point {
	return Point{Position: Position{Source: c.Start, Target: c.Target}, Drift: c.Drift}
}

func (c Chain) addTo(s *State) {
	if s.claim(c.ChainID) != nil {
		return
	}
	claims := s.slots[c.Lane.slot()]
	at := len(claims)
	for at > 0 && claims[at-1].Number > c.Number {
		at--
	}
	s.claimsRead++
	s.slots[c.Lane.slot()] = slices.Insert(claims, at, &Claim{Chain: c, order: s.claimsRead})
	s.addName(c.Lane)
}

func (c Chain) removeFrom(s *State) {
	slot := c.Lane.slot()
	if s.slots[slot] = slices.DeleteFunc(s.slots[slot], func(claim *Claim) bool { return claim.ChainID == c.ChainID }); len(s.slots[slot]) > 0 {
		return
	}
	delete(s.slots, slot)
	name := partitionName{c.Lane.Topic, c.Lane.Partition}
	if s.lanes[name] = slices.DeleteFunc(s.lanes[name], func(lane Lane) bool { return lane.slot() == slot }); len(s.lanes[name]) == 0 {
		delete(s.lanes, name)
	}
}

// Position ties a chain's next sequence to the next source offset to read and to the target offset
// after its last batch.
type Position struct {
	Sequence int64 `json:"-"`
	Source   int64 `json:"source"`
	Target   int64 `json:"target"`
}

// Agrees reports whether all three distances to a later position of the chain are equal. Every offset
// between the two then translates by arithmetic.
func (p Position) Agrees(later Position) bool {
	records := later.Sequence - p.Sequence
	return later.Source-p.Source == records && later.Target-p.Target == records
}

// Plus returns the position some records further on, in a stretch that agrees.
func (p Position) Plus(records int64) Position {
	return Position{p.Sequence + records, p.Source + records, p.Target + records}
}

// Point is a position that the target has acknowledged, and what was known at the time.
type Point struct {
	Position

	// Scanned, if past Target, says that only other writers' batches lie between the two.
	Scanned   int64 `json:"scanned,omitempty"`
	SourceEnd int64 `json:"source_end,omitempty"` // the end of what could be read from the source
	Held      int64 `json:"held,omitempty"`       // offsets beyond that, in or behind an open transaction
	Timestamp int64 `json:"timestamp,omitempty"`  // the highest in the last batch copied, in Unix milliseconds
	Written   int64 `json:"written,omitempty"`    // in Unix milliseconds
	Drift     Drift `json:"drift,omitzero"`
}

// PointRecord is the record of a point.
type PointRecord struct {
	Chain ChainID `json:"-"`
	Point
}

// Key implements Record.
func (c PointRecord) Key() string { return "point/" + c.Chain.key() + "/" + decimal(c.Sequence) }

func (c PointRecord) find(claim *Claim) (int, bool) {
	return slices.BinarySearchFunc(claim.Points, c.Sequence, func(p Point, sequence int64) int { return cmp.Compare(p.Sequence, sequence) })
}

func (c PointRecord) addTo(s *State) {
	claim := s.claim(c.Chain)
	if claim == nil {
		return
	}
	// One sequence has many points when the source moves on through records that are left out.
	if at, found := c.find(claim); !found {
		claim.Points = slices.Insert(claim.Points, at, c.Point)
	} else if c.Source >= claim.Points[at].Source {
		claim.Points[at] = c.Point
	}
}

func (c PointRecord) removeFrom(s *State) {
	if claim := s.claim(c.Chain); claim != nil {
		if at, found := c.find(claim); found {
			claim.Points = slices.Delete(claim.Points, at, at+1)
		}
	}
}

// Pending announces a batch of a private chain before it is sent, since nobody else could count it.
type Pending struct {
	Chain    ChainID `json:"-"`
	Sequence int64   `json:"-"` // of the batch's first record

	Records int64 `json:"records"`
	From    int64 `json:"from"` // the source offsets before and after the batch
	To      int64 `json:"to"`
}

// Key implements Record.
func (p Pending) Key() string { return "pending/" + p.Chain.key() + "/" + decimal(p.Sequence) }

func (p Pending) find(claim *Claim) (int, bool) {
	return slices.BinarySearchFunc(claim.Pendings, p.Sequence, func(other Pending, sequence int64) int { return cmp.Compare(other.Sequence, sequence) })
}

func (p Pending) addTo(s *State) {
	claim := s.claim(p.Chain)
	if claim == nil {
		return
	}
	if at, found := p.find(claim); found {
		claim.Pendings[at] = p
	} else {
		claim.Pendings = slices.Insert(claim.Pendings, at, p)
	}
}

func (p Pending) removeFrom(s *State) {
	claim := s.claim(p.Chain)
	if claim == nil {
		return
	}
	// They go from the oldest on, and there may be many thousands.
	if at, found := p.find(claim); found && at == 0 && len(claim.Pendings) > 1 {
		claim.Pendings = claim.Pendings[1:]
	} else if found {
		claim.Pendings = slices.Delete(claim.Pendings, at, at+1)
	}
}
