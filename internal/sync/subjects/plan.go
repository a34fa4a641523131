// Package subjects decides which of a registry's schemas a flow's records can need, under which names the target has to
// have them, and what stands in the way. It is pure.
package subjects

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Key names a version of a subject.
type Key struct {
	Subject string
	Number  int
}

// Version is what a plan needs to know of one.
type Version struct {
	Key
	ID         int
	Deleted    bool     // softly
	Digest     [16]byte // of its type and text
	References []Key
}

// Catalog is all that one context of a registry holds.
type Catalog map[Key]Version

// IsInOtherContext reports whether a listed subject has no place in a catalog, since its ids are not that context's.
func IsInOtherContext(subject string) bool { return strings.HasPrefix(subject, ":.") }

// Facts are all that a plan is made from.
type Facts struct {
	Source, Target Catalog
	Topics         map[string]bool                   // that the source has
	CopyOf         func(topic string) string         // its name on the target, or "" if the flow leaves it out
	Forced         func(subject string) bool         // it is copied under its own name, whatever that says
	Echoes         map[string]bool                   // subjects that the source has from the target
	Alike          func(source, target Version) bool // the target says that two texts are one schema
}

// Copy is a version that the target has to have.
type Copy struct {
	Version
	Lacking   bool
	Undeleted bool // the source has deleted it, and the target has not
}

// Subject is one of the source's, under one name on the target.
type Subject struct {
	Name, Target string
	Topic        string // that it is named after, if any
	Copies       []Copy // by number
	Conflict     *Conflict
	// Held says that it is left as it is, because of a conflict: its own, or one that makes it of no use.
	Held bool

	shared  bool // any topic may use it
	isValue bool // of its topic's values
}

// Conflict is a version of the source, and one of the target that has its id or its number but is another schema.
type Conflict struct{ Wanted, Present Version }

// Plan is what the target has to have.
type Plan struct {
	Subjects []*Subject // by name on the target
	Topics   []string   // that are copied

	byNames map[names]*Subject
}

type names struct{ source, target string }

// Make makes the plan.
func Make(facts Facts) Plan {
	p := Plan{byNames: map[names]*Subject{}}
	for _, topic := range slices.Sorted(maps.Keys(facts.Topics)) {
		if facts.CopyOf(topic) != "" {
			p.Topics = append(p.Topics, topic)
		}
	}
	p.gather(facts)
	holders := make(map[int]Version, len(facts.Target))
	for _, v := range facts.Target {
		if other, taken := holders[v.ID]; !taken || compareKeys(v.Key, other.Key) < 0 {
			holders[v.ID] = v
		}
	}
	var conflicts []*Subject
	for _, s := range p.Subjects {
		slices.SortFunc(s.Copies, func(a, b Copy) int { return cmp.Compare(a.Number, b.Number) })
		if s.compare(facts, holders); s.Conflict != nil {
			conflicts = append(conflicts, s)
		}
	}
	spoilt := p.spoiltBy(conflicts)
	blocked := p.topicsOf(spoilt)
	for _, s := range p.Subjects {
		s.Held = spoilt[s] != nil || blocked[s.Topic] != nil || len(blocked) > 0 && len(blocked) == len(p.Topics)
	}
	return p
}

func compareKeys(a, b Key) int {
	return cmp.Or(strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Number, b.Number))
}

// gather finds the subjects and their versions. One that is referred to keeps its name, since that is part of the schema.
func (p *Plan) gather(facts Facts) {
	taken := map[*Subject]map[int]bool{}
	var add func(v Version, target string) *Subject
	add = func(v Version, target string) *Subject {
		s := p.byNames[names{v.Subject, target}]
		if s == nil {
			s = &Subject{Name: v.Subject, Target: target}
			p.byNames[names{v.Subject, target}], p.Subjects, taken[s] = s, append(p.Subjects, s), map[int]bool{}
		}
		if !taken[s][v.Number] {
			s.Copies, taken[s][v.Number] = append(s.Copies, Copy{Version: v}), true
			for _, key := range v.References {
				if referred, ok := facts.Source[key]; ok {
					add(referred, key.Subject)
				}
			}
		}
		return s
	}
	places := map[string]place{}
	for _, v := range facts.Source {
		at, known := places[v.Subject]
		if !known {
			at = facts.place(v.Subject)
			places[v.Subject] = at
		}
		if at.target != "" {
			s := add(v, at.target)
			s.Topic, s.shared, s.isValue = at.topic, at.topic == "", at.isValue
		}
	}
	slices.SortFunc(p.Subjects, func(a, b *Subject) int {
		return cmp.Or(strings.Compare(a.Target, b.Target), strings.Compare(a.Name, b.Name))
	})
}

// place is where a subject goes. The zero value is nowhere.
type place struct {
	target, topic string
	isValue       bool
}

// place goes by the three naming strategies: TOPIC-key and TOPIC-value, TOPIC-RECORD, and RECORD.
func (f Facts) place(subject string) place {
	dash := strings.LastIndexByte(subject, '-')
	topic, ending := subject[:max(dash, 0)], subject[max(dash, 0):]
	switch {
	case f.Echoes[subject]:
		return place{}
	case f.Forced(subject) || topic == "" || ending != "-key" && ending != "-value" && !f.Topics[topic]:
		return place{target: subject}
	}
	// A new name waits for its topic, or the copy of a reference would come back under one.
	if copied := f.CopyOf(topic); copied == topic || copied != "" && f.Topics[topic] {
		return place{target: copied + ending, topic: topic, isValue: ending != "-key"}
	}
	return place{}
}

func (s *Subject) compare(facts Facts, holders map[int]Version) {
	for i := range s.Copies {
		c := &s.Copies[i]
		present, isPresent := facts.Target[Key{s.Target, c.Number}]
		holder, isTaken := holders[c.ID]
		c.Lacking = !isPresent || present.ID != c.ID
		c.Undeleted = c.Deleted && !c.Lacking && !present.Deleted
		switch {
		case isTaken && !facts.isSame(c.Version, holder):
			c.Lacking, s.Conflict = true, cmp.Or(s.Conflict, &Conflict{c.Version, holder})
		case isPresent && c.Lacking:
			s.Conflict = cmp.Or(s.Conflict, &Conflict{c.Version, present})
		}
	}
}

func (f Facts) isSame(source, target Version) bool {
	sameID := func(a, b Key) bool { return f.Source[a].ID == f.Target[b].ID }
	return source.Digest == target.Digest && slices.EqualFunc(source.References, target.References, sameID) || f.Alike(source, target)
}

// Blocked returns the topics whose records may need what some faulty subjects lack, each with one of those.
func (p Plan) Blocked(faulty []*Subject) map[string]*Subject { return p.topicsOf(p.spoiltBy(faulty)) }

// spoiltBy returns some faulty subjects and all that refer to them, each with the one at fault.
func (p Plan) spoiltBy(faulty []*Subject) map[*Subject]*Subject {
	if len(faulty) == 0 {
		return nil
	}
	referrers := map[*Subject][]*Subject{}
	for _, s := range p.Subjects {
		for _, c := range s.Copies {
			for _, key := range c.References {
				referrers[p.referred(key)] = append(referrers[p.referred(key)], s)
			}
		}
	}
	spoilt := map[*Subject]*Subject{}
	for _, s := range faulty {
		spoilt[s] = s
	}
	for queue := slices.Clone(faulty); len(queue) > 0; queue = queue[1:] {
		for _, referrer := range referrers[queue[0]] {
			if spoilt[referrer] == nil {
				spoilt[referrer], queue = spoilt[queue[0]], append(queue, referrer)
			}
		}
	}
	return spoilt
}

func (p Plan) referred(key Key) *Subject { return p.byNames[names{key.Subject, key.Subject}] }

// topicsOf takes a shared subject to be used by every topic whose values have no subject of their own.
func (p Plan) topicsOf(spoilt map[*Subject]*Subject) map[string]*Subject {
	var sharedFault *Subject
	own, hasValues := map[string]*Subject{}, map[string]bool{}
	for _, s := range p.Subjects {
		own[s.Topic], hasValues[s.Topic] = cmp.Or(own[s.Topic], spoilt[s]), hasValues[s.Topic] || s.isValue
		if s.shared {
			sharedFault = cmp.Or(sharedFault, spoilt[s])
		}
	}
	blocked := map[string]*Subject{}
	for _, topic := range p.Topics {
		if own[topic] != nil {
			blocked[topic] = own[topic]
		} else if sharedFault != nil && !hasValues[topic] {
			blocked[topic] = sharedFault
		}
	}
	return blocked
}

// Count returns how many versions a subject has to have on the target, and how many of those it lacks.
func (s *Subject) Count() (versions, lacking int) {
	for _, c := range s.Copies {
		if c.Lacking {
			lacking++
		}
	}
	return len(s.Copies), lacking
}
