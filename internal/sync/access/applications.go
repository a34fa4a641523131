package access

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kferry/kferry/internal/journal"
)

// Comparison holds the facts by which the rights of whole applications are compared, and decides from them.
type Comparison struct {
	Source, Target []Rule   // without fences
	Topics         []string // those of the source that are copied, in order
	// Route returns the name of a topic's copy, or "" if the flow would not copy it.
	Route     func(topic string) string
	Logins    []string // kferry's principals on both clusters
	SuperUser bool     // no ACL binds them on the target
	Saved     []journal.Grant
}

// Want is an ACL that the target needs for the source's applications.
type Want struct {
	Rule
	AtMove bool
	// Withheld says that kferry does not create it: it is a DENY that would stop kferry too, or is limited by one.
	Withheld bool
}

// Wants returns the ACLs that the source's call for, by principal. Those of a principal whose topics all stay
// behind are left out, as are kferry's and the brokers' own.
func (c Comparison) Wants() []Want {
	var wants []Want
	for principal, rules := range RulesOf(c.Source) {
		if slices.Contains(c.Logins, principal) || principal == placeholder().Principal {
			continue
		}
		var theirs []Want
		var hasTopics, topicsMove bool
		for _, r := range rules {
			mapped := c.wantsOf(r)
			theirs = append(theirs, mapped...)
			if r.Resource == onTopics && !r.Deny {
				hasTopics, topicsMove = true, topicsMove || len(mapped) > 0
			}
		}
		if hasTopics && !topicsMove && principal != anyone {
			theirs = filter(theirs, func(w Want) bool { return w.Deny }) // which may limit what everyone is allowed
		}
		wants = append(wants, theirs...)
	}
	slices.SortFunc(wants, func(a, b Want) int { return cmp.Or(compareRules(a.Rule, b.Rule), compareBools(a.AtMove, b.AtMove)) })
	wants = slices.CompactFunc(wants, func(a, b Want) bool { return a.Rule == b.Rule })
	c.withhold(wants)
	return wants
}

func compareBools(a, b bool) int { return cmp.Compare(strconv.FormatBool(a), strconv.FormatBool(b)) }

// wantsOf maps one rule. A copy under another name gets what concerns its readers. The rule as it is concerns
// the topics that producers will use, which must not be opened before those have moved.
func (c Comparison) wantsOf(r Rule) (wants []Want) {
	if r.Resource != onTopics {
		if r.Operation == clusterAction {
			return nil
		}
		return []Want{{Rule: r, AtMove: allowsWrites(r)}}
	}
	topics := c.topicsUnder(r)
	if len(topics) == 0 { // it is for topics to come, such as an application's own
		example := r.Name
		if isWildcard(r) || r.Prefixed {
			example = strings.TrimSuffix(r.Name, anyTopic) + "x"
		}
		if target := c.Route(example); target != "" {
			return asItIs(r, target == example)
		}
		return nil
	}
	keepsNames := true
	for _, topic := range topics {
		if target := c.Route(topic); target != topic {
			keepsNames = false
			wants = append(wants, forReaders(Rule{Resource: onTopics, Name: target, ACL: r.ACL})...)
		}
	}
	return append(wants, asItIs(r, keepsNames)...)
}

func asItIs(r Rule, keepsNames bool) []Want {
	if keepsNames && allowsWrites(r) {
		return append(forReaders(r), Want{Rule: r, AtMove: true})
	}
	return []Want{{Rule: r, AtMove: !keepsNames}}
}

func forReaders(r Rule) []Want {
	if !r.Deny && r.Operation == write {
		return nil
	} else if !r.Deny && r.Operation == all {
		r.Operation = read
	}
	return []Want{{Rule: r}}
}

// topicsUnder returns the copied topics that a rule on topics applies to.
func (c Comparison) topicsUnder(r Rule) []string {
	if isWildcard(r) {
		return c.Topics
	}
	first, _ := slices.BinarySearch(c.Topics, r.Name)
	end := first
	for end < len(c.Topics) && applies(r, onTopics, c.Topics[end]) {
		end++
	}
	return c.Topics[first:end]
}

func (c Comparison) withhold(wants []Want) {
	target := RulesOf(c.Target)
	for i, deny := range wants {
		stopsKferry := deny.Deny && deny.Principal == anyone && deny.Host == anywhere && deny.Resource != onTransactions && deny.Operation != remove
		if !stopsKferry || c.SuperUser || target.Imply(deny.Rule) {
			continue
		}
		wants[i].Withheld = true
		for j, allow := range wants {
			wants[j].Withheld = allow.Withheld || limits(deny.Rule, allow.Rule)
		}
	}
}

// State is how the target stands on an ACL. States appear in JSON, so they never change.
type State string

// The states.
const (
	Present  State = "present"
	Promised State = "at-move" // the next move grants it
	Lacking  State = "lacking"
	Withheld State = "withheld"
	Obstacle State = "obstacle" // a DENY that only the target has
)

// Item is one line of a comparison.
type Item struct {
	Want
	State State
}

// IsShort reports whether an application would lack something for the item.
func (i Item) IsShort() bool { return i.State != Present && i.State != Promised }

// Items compares the target with what is wanted.
func (c Comparison) Items() (items []Item) {
	wants, target := c.Wants(), RulesOf(c.Target)
	promised, wanted := Rules{}, Rules{}
	for _, g := range c.Saved {
		if g.AtMove && !g.Made {
			promised.Add(g.Rule)
		}
	}
	for _, w := range wants {
		wanted.Add(w.Rule)
		item := Item{w, Lacking}
		switch {
		case target.Imply(w.Rule):
			item.State = Present
		case w.Withheld:
			item.State = Withheld
		case promised.Has(w.Rule):
			item.State = Promised
		}
		items = append(items, item)
	}
	for _, deny := range c.Target {
		if deny.Deny && !wanted.Imply(deny) && slices.ContainsFunc(wants, func(w Want) bool { return limits(deny, w.Rule) && w.Principal != anyone }) {
			items = append(items, Item{Want{Rule: deny}, Obstacle})
		}
	}
	return items
}

// Uses returns those of some groups, and the copied topics, on which the source allows a principal something.
func (c Comparison) Uses(principal string, groups []string) (theirGroups, theirTopics []string) {
	for _, r := range c.Source {
		switch {
		case r.Deny || r.Principal != principal:
		case r.Resource == onTopics:
			theirTopics = append(theirTopics, c.topicsUnder(r)...)
		default:
			theirGroups = append(theirGroups, filter(groups, func(name string) bool { return applies(r, onGroups, name) })...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(theirGroups))), slices.Compact(slices.Sorted(slices.Values(theirTopics)))
}
