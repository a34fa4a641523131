package placement

import "time"

// Round is what a leader knows of one round of checkpoints, beside the positions.
type Round struct {
	Stored     Checkpoints
	At         time.Time // when the source's offsets were read
	LastAt     time.Time // when the stored checkpoints were last known to be current
	SyncGroups bool
}

// Decide returns the checkpoints to write, and by group those to commit after that. Only a group that is
// idle on the target is committed for, and only forward. The placements are brought up to date with both.
func (r Result) Decide(round Round) (changed []Checkpoint, commits map[string][]Checkpoint) {
	commits = map[string][]Checkpoint{}
	current := map[Key]bool{}
	for _, standing := range r.Standings {
		for _, p := range standing.Placements {
			if standing.Err != nil || p.Err != nil {
				continue
			}
			stored, known := round.Stored[p.Key()]
			current[p.Key()], p.Synced, p.Written, p.Changes = true, stored.Synced, stored.Written, stored.Changes
			if known && stored.Upstream != p.Upstream && !standing.ActiveOnSource && !p.Echoed && !p.App.Matched {
				p.Changes = [3]int64{p.Changes[1], p.Changes[2], round.At.UnixMilli()}
			}
			// A share group's offsets have no leader epoch by which to tell group sync's from its own.
			if round.SyncGroups && !standing.ActiveOnTarget && !standing.Share && p.Downstream > p.Current {
				p.Synced = LastSync{Offset: p.Downstream, Before: None, Own: p.Own}
				if p.Current != p.Own {
					p.Synced.Before = p.Current
				}
				commits[p.Group] = append(commits[p.Group], p.Checkpoint)
			}
			if !p.says(stored) {
				p.Written = round.At
				changed = append(changed, p.Checkpoint)
			}
		}
	}
	// The others keep their age: a deleted group, a lost coordinator and a denied topic all look alike.
	for key, stored := range round.Stored {
		if !current[key] && stored.Until == 0 && !stored.ByMM2 {
			stored.Until = stored.Observed(round.LastAt).UnixMilli()
			changed = append(changed, stored)
		}
	}
	return changed, commits
}
