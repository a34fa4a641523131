package journal

import "slices"

// A lane's history is bounded, so that start-up time follows the number of lanes and not their age.
const (
	maxPoints = 1024
	maxChains = 256
)

// Thin returns removals for what a lane no longer needs. targetStart is the target's log start.
// The current chain, its highest point and all later claims always stay.
func (h History) Thin(targetStart int64) []Record {
	if len(h.Chains) == 0 {
		return nil
	}
	var removals []Record
	current := h.Current()
	// A loser goes before its winner, so that it can never be taken for the first claim.
	for _, loser := range h.Losers {
		if loser.Number <= h.Chains[current].Number {
			removals = append(removals, Removal{loser})
		}
	}

	var inner []innerPoint
	spent := h.spentChains(current, targetStart)
	for i, claim := range h.Chains[:current+1] {
		for _, pending := range claim.Pendings {
			if spent[i] || pending.Sequence+pending.Records <= claim.Furthest().Sequence {
				removals = append(removals, Removal{pending})
			}
		}
		kept := claim.Beginning()
		for j, point := range claim.Points {
			record := PointRecord{claim.ChainID, point}
			switch last := j == len(claim.Points)-1; {
			case spent[i]:
				removals = append(removals, Removal{record})
			case last:
			case claim.Points[j+1].Target <= targetStart, kept.Agrees(point.Position) && point.Agrees(claim.Points[j+1].Position):
				removals = append(removals, Removal{record})
			default:
				inner = append(inner, innerPoint{record, kept.Target, claim.Points[j+1].Target})
				kept = point
			}
		}
		if spent[i] {
			removals = append(removals, Removal{claim.Chain})
		}
	}
	return append(removals, densest(inner, h.Chains[current].Furthest().Target)...)
}

// spentChains marks the chains before the current one that can go.
func (h History) spentChains(current int, targetStart int64) []bool {
	spent := make([]bool, len(h.Chains))
	kept, importKept := 0, false
	for i, claim := range slices.Backward(h.Chains[:current+1]) {
		stoodStill := claim.Origin == "" && claim.Furthest().Position == claim.Beginning().Position
		switch {
		case claim.Origin == OriginMM2 && !importKept:
			// It says which of MirrorMaker 2's offsets was taken over.
			importKept = true
		case i == current:
		case h.Chains[i+1].Target < targetStart:
			spent[i] = true
		case i > 0 && (kept >= maxChains && !h.bordersOtherEdits(i) || stoodStill && h.Chains[i+1].replaces(claim)):
			spent[i] = true
		default:
			kept++
		}
	}
	return spent
}

// bordersOtherEdits reports whether a chain is the first or the last with its edits. Those say what the chains between them had.
func (h History) bordersOtherEdits(i int) bool {
	edits := h.Chains[i].Filter.Edits
	return !edits.Equal(h.Chains[i-1].Filter.Edits) || !edits.Equal(h.Chains[i+1].Filter.Edits)
}

// replaces reports whether a claim says all that matters of the one before it, if that stood still. A
// late batch is known by its producer id, so the last claim with each id stays.
func (c Claim) replaces(before Claim) bool {
	return c.Start == before.Start && c.Producer == before.Producer
}

// innerPoint is a point with the target offsets of its neighbours in its chain.
type innerPoint struct {
	record        PointRecord
	before, after int64
}

// densest removes points beyond maxPoints where they lie closest for their age. What stays is spaced
// in proportion to its distance from the end, so a translation walks further only for a group that
// lags further.
func densest(points []innerPoint, end int64) []Record {
	var removals []Record
	cost := func(p innerPoint) float64 { return float64(p.after-p.before) / float64(max(end-p.before, 1)) }
	for len(points) > maxPoints {
		at := 0
		for i, point := range points {
			if cost(point) < cost(points[at]) {
				at = i
			}
		}
		gone := points[at]
		removals = append(removals, Removal{gone.record})
		if at > 0 && points[at-1].record.Chain == gone.record.Chain {
			points[at-1].after = gone.after
		}
		if at+1 < len(points) && points[at+1].record.Chain == gone.record.Chain {
			points[at+1].before = gone.before
		}
		points = slices.Delete(points, at, at+1)
	}
	return removals
}
