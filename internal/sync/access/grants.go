package access

import (
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/journal"
)

// Ledger is the grants on record, and what decides which of them are in force.
type Ledger struct {
	Saved  []journal.Grant
	Target []Rule
	// Away are the source topics whose writers have moved. The empty name stands for all.
	Away []string
}

// Change is what to do next. The records go first, then the creations, then the deletions, and then what
// is to be forgotten. So an ACL is on record for as long as it may exist.
type Change struct {
	Save           []journal.Grant
	Create, Delete []Rule
	Forget         []journal.Record
}

// hasMoved returns the test of a principal. One that may write to a topic which has moved counts as moved whole,
// since an application cannot start with some of its rights.
func (l Ledger) hasMoved() func(principal string) bool {
	moved := map[string]bool{}
	for _, g := range l.Saved {
		moved[g.Principal] = moved[g.Principal] || g.AtMove && slices.ContainsFunc(l.Away, func(topic string) bool { return applies(g.Rule, onTopics, topic) })
	}
	everyone := slices.Contains(l.Away, "")
	return func(principal string) bool { return everyone || moved[principal] }
}

// Next returns the change that puts some further ACLs on record, takes others off it, and brings the target in
// line. A principal that has moved loses nothing: the source no longer has a say in its rights.
func (l Ledger) Next(add []Want, gone func(Rule) bool) (change Change) {
	target := RulesOf(l.Target)
	grants, fresh := map[Rule]journal.Grant{}, map[Rule]bool{}
	for _, g := range l.Saved {
		grants[g.Rule] = g
	}
	for _, w := range add {
		if !w.Withheld && !target.Imply(w.Rule) {
			grants[w.Rule], fresh[w.Rule] = journal.Grant{Rule: w.Rule, AtMove: w.AtMove}, true
		}
	}
	l.Saved = slices.SortedFunc(maps.Values(grants), func(a, b journal.Grant) int { return compareRules(a.Rule, b.Rule) })
	moved := l.hasMoved()
	for _, g := range l.Saved {
		// A DENY may limit the rights of any principal that moves.
		stays := moved(g.Principal) || g.Deny && len(l.Away) > 0
		due := !g.AtMove || stays
		switch {
		case gone(g.Rule) && !stays:
			change.Forget = append(change.Forget, journal.Removal{Record: g})
			if g.Made {
				change.Delete = append(change.Delete, g.Rule)
			}
		case due && !g.Made && !target.Imply(g.Rule):
			g.Made = true
			change.Save, change.Create = append(change.Save, g), append(change.Create, g.Rule)
		case !due && g.Made: // its principal has moved back
			g.Made = false
			change.Delete, change.Forget = append(change.Delete, g.Rule), append(change.Forget, g)
		case fresh[g.Rule]:
			change.Save = append(change.Save, g)
		}
	}
	return change
}

// Unkept returns the ACLs that a move was to grant and that the target lacks, as after a request that failed.
func (l Ledger) Unkept() (wants []Want) {
	moved, target := l.hasMoved(), RulesOf(l.Target)
	for _, g := range l.Saved {
		if g.AtMove && moved(g.Principal) && !target.Imply(g.Rule) {
			wants = append(wants, Want{Rule: g.Rule, AtMove: true})
		}
	}
	return wants
}
