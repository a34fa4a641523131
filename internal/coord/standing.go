package coord

import (
	"slices"
	"time"
)

// pace is how soon a member starts a round of its own accord.
type pace struct {
	// The leader starts the round for a change of topics. It lets the change settle, and keeps such
	// rounds apart so that a long burst costs few. With discovery, both fit in ten seconds.
	settle, spacing time.Duration
	// Another member starts it only if the leader has not for this long.
	patience time.Duration
	// Rates are compared with the plan's this often. Two misses in a row ask for balance.
	review time.Duration
}

func defaultPace() pace {
	return pace{settle: 100 * time.Millisecond, spacing: 5 * time.Second, patience: 10 * time.Second, review: 30 * time.Second}
}

const (
	// A member's rate has drifted if it is off the plan's by both of these.
	driftShare = 0.3
	driftRate  = 256 << 10

	warmUp = 10 * time.Second // until then, a lane with no rate may just not have started
)

// wish is what a worker would copy. The zero value is a worker that does not know yet.
type wish struct {
	topics []Topic // by source name
	digest digest
}

func newWish(topics []Topic) wish {
	topics = slices.DeleteFunc(slices.Clone(topics), func(t Topic) bool { return t.Partitions <= 0 })
	slices.SortFunc(topics, compareTopics)
	return wish{topics: topics, digest: digestOf(topics)}
}

func (w wish) has(lane Lane) bool {
	i, ok := slices.BinarySearchFunc(w.topics, Topic{Source: lane.Topic}, compareTopics)
	return ok && lane.Partition < w.topics[i].Partitions
}

// standing is a member's place in the group between rounds. It decides when to start one and what to
// say in it. It is pure: time comes in as an argument.
type standing struct {
	pace pace
	wish wish

	granted  bool
	grant    grant
	leader   bool
	since    map[Lane]time.Time // when each lane of the grant was first granted
	released []claim            // what the grant took away

	applied application // the latest, whether or not it led to a grant
	told    digest      // the wish in the application that led to the grant

	unplannedSince time.Time // since when the wish has held something that the plan does not know
	lackingSince   time.Time // since when the grant has held lanes that the wish does not
	topicsRoundAt  time.Time
	reviewAt       time.Time
	misses         int
	unbalanced     bool
}

// lanes returns the lanes to work on. One that is granted but not wanted waits until it is discovered.
func (s *standing) lanes() []Lane {
	return slices.DeleteFunc(slices.Clone(s.grant.lanes), func(lane Lane) bool { return !s.wish.has(lane) })
}

// observe takes in the latest wish.
func (s *standing) observe(now time.Time, w wish) {
	s.wish = w
	planned := w.digest == s.told || w.digest == s.grant.topics && !s.grant.restricted
	keepSince(&s.unplannedSince, now, !planned)
	keepSince(&s.lackingSince, now, len(s.lanes()) < len(s.grant.lanes))
}

func keepSince(since *time.Time, now time.Time, holds bool) {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
}

// nextRound returns when to start a round, if there is cause for one.
func (s *standing) nextRound(now time.Time) (at time.Time, ok bool) {
	if !s.granted || s.grant.handover || s.unbalanced || s.told == 0 && s.wish.digest != 0 {
		return now, true
	}
	var times []time.Time
	if !s.lackingSince.IsZero() {
		times = append(times, s.lackingSince.Add(s.pace.patience))
	}
	switch {
	case s.unplannedSince.IsZero():
	case !s.leader:
		times = append(times, s.unplannedSince.Add(s.pace.patience))
	case s.grant.members == 1: // the round troubles nobody
		times = append(times, s.unplannedSince.Add(s.pace.settle))
	default:
		wait := max(s.pace.settle, s.topicsRoundAt.Add(s.pace.spacing).Sub(s.unplannedSince))
		times = append(times, s.unplannedSince.Add(wait))
	}
	if len(times) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(times, time.Time.Compare), true
}

// review compares the lanes' rates with the plan's. It is due at reviewAt.
func (s *standing) review(now time.Time, rates map[Lane]float64) {
	s.reviewAt = now.Add(s.pace.review)
	var actual float64
	for _, lane := range s.grant.lanes {
		actual += rates[lane]
	}
	low, high := min(actual, float64(s.grant.rate)), max(actual, float64(s.grant.rate))
	if s.grant.members > 1 && high-low > max(driftRate, driftShare*high) {
		s.misses++
	} else {
		s.misses = 0
	}
	s.unbalanced = s.unbalanced || s.misses >= 2
}

// apply returns the application for a round, but for the member's file and whether it leads.
func (s *standing) apply(now time.Time, rates map[Lane]float64) application {
	gaveUp := !s.lackingSince.IsZero() && now.Sub(s.lackingSince) >= s.pace.patience
	a := application{
		informed: s.wish.digest != 0,
		strict:   gaveUp || s.applied.strict && s.wish.digest != s.grant.topics,
		balance:  s.unbalanced || s.wish.digest != s.told && (s.told == 0 || s.grant.restricted),
		topics:   s.wish.topics,
		claims:   slices.Clone(s.released),
	}
	for _, lane := range s.grant.lanes {
		c := claim{Lane: lane, rate: unknownRate}
		if rate := rates[lane]; rate >= 1 {
			c.rate = int64(min(rate, 1<<40))
		} else if now.Sub(s.since[lane]) >= warmUp {
			c.rate = 0
		}
		a.claims = append(a.claims, c)
	}
	slices.SortFunc(a.claims, func(x, y claim) int { return compareLanes(x.Lane, y.Lane) })
	if s.told != 0 && !s.unplannedSince.IsZero() {
		s.topicsRoundAt = now
	}
	s.applied = a
	return a
}

// missed notes a round that went by without a grant. That may have asked this member to give lanes
// away, and the member that they were for will not ask again.
func (s *standing) missed() { s.unbalanced = true }

// accept takes in the grant that answers the latest application.
func (s *standing) accept(now time.Time, g grant, leader bool) {
	since := make(map[Lane]time.Time, len(g.lanes))
	for _, lane := range g.lanes {
		if since[lane] = s.since[lane]; since[lane].IsZero() {
			since[lane] = now
		}
	}
	s.released = nil
	for _, c := range s.applied.claims {
		if _, kept := since[c.Lane]; g.handover && !kept && !c.released {
			c.released = true
			s.released = append(s.released, c)
		}
	}
	s.granted, s.grant, s.leader, s.since, s.told = true, g, leader, since, s.wish.digest
	s.unplannedSince, s.lackingSince = time.Time{}, time.Time{}
	s.reviewAt, s.misses, s.unbalanced = now.Add(s.pace.review), 0, false
}

// forget drops the grant, whose lanes others may have by now.
func (s *standing) forget() { *s = standing{pace: s.pace, wish: s.wish} }
