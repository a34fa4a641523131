package journal

import (
	"cmp"
	"slices"
)

// Settlement says what became of a stretch of stranded records, other than an application's state.
type Settlement struct {
	Lane Lane  `json:"-"`
	From int64 `json:"-"`
	To   int64 `json:"to"`
	Move int64 `json:"move"` // the time of the failover
	End  int64 `json:"end"`  // of all that it stranded in the partition

	// Sifted says that the lane passes over the stretch. Its records have crossed in a repair's chain, but for
	// those in Held, which has a bit for each offset. Without it, the lane copies them as it does any other.
	Sifted bool  `json:"sifted,omitempty"`
	Held   Bits  `json:"held,omitempty"`
	Chain  int64 `json:"chain,omitempty"` // the number of the last chain that was used
}

// Bits is a set of small numbers.
type Bits []byte

// Add puts a number in the set.
func (b *Bits) Add(n int64) {
	for int64(len(*b)) <= n/8 {
		*b = append(*b, 0)
	}
	(*b)[n/8] |= 1 << (n % 8)
}

// Has reports whether a number is in the set.
func (b Bits) Has(n int64) bool { return n/8 < int64(len(b)) && b[n/8]&(1<<(n%8)) != 0 }

// Key implements Record.
func (t Settlement) Key() string { return "move/stranded/" + t.Lane.key() + "/" + decimal(t.From) }

func (t Settlement) addTo(s *State) {
	t.removeFrom(s)
	name := partitionName{t.Lane.Topic, t.Lane.Partition}
	s.settlements[name] = append(s.settlements[name], t)
}

func (t Settlement) removeFrom(s *State) {
	name := partitionName{t.Lane.Topic, t.Lane.Partition}
	s.settlements[name] = slices.DeleteFunc(s.settlements[name], func(other Settlement) bool { return other.Lane == t.Lane && other.From == t.From })
}

// Settlements returns those of a lane, by offset.
func (s *State) Settlements(lane Lane) []Settlement {
	all := slices.DeleteFunc(slices.Clone(s.settlements[partitionName{lane.Topic, lane.Partition}]), func(t Settlement) bool { return !t.Lane.Matches(lane) })
	slices.SortFunc(all, func(a, b Settlement) int { return cmp.Compare(a.From, b.From) })
	return all
}

// LastSettlement returns a lane's furthest settlement since a failover, and whether that leaves nothing to settle.
func (s *State) LastSettlement(lane Lane, failover Move) (last Settlement, final bool) {
	for _, t := range s.Settlements(lane) {
		if t.Move == failover.At {
			last, final = t, t.To >= t.End
		}
	}
	return last, final
}
