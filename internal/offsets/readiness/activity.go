package readiness

import "time"

// Activity is a client that has not been silent for long enough to count as stopped.
type Activity struct {
	Every time.Duration `json:"every,omitempty"` // its rhythm, if it has one
	// Expected says that it was not seen to act just now, and is only due to.
	Expected bool `json:"expected,omitempty"`
}

const (
	// Acts that are closer together than this belong to one burst.
	burstGap = time.Second
	// LongestRhythm is the longest interval that is waited out.
	LongestRhythm = 2 * time.Minute
)

// Rhythm returns the interval at which a client acts, given the times of its latest acts in order. It is 0
// unless the last three bursts began about evenly apart.
func Rhythm(times []time.Time) time.Duration {
	var bursts []time.Time
	for i, at := range times {
		if i == 0 || at.Sub(times[i-1]) > burstGap {
			bursts = append(bursts, at)
		}
	}
	n := len(bursts)
	if n < 3 {
		return 0
	}
	earlier, later := bursts[n-2].Sub(bursts[n-3]), bursts[n-1].Sub(bursts[n-2])
	if longer := max(earlier, later); longer <= LongestRhythm && longer <= min(earlier, later)*4/3 {
		return longer
	}
	return 0
}

// Silence is how long a client with a rhythm has to do nothing before it counts as stopped.
func Silence(rhythm time.Duration) time.Duration { return rhythm * 3 / 2 }

// Due returns the activity of a client that has a rhythm and has not been silent for long enough, or else nil.
func Due(times []time.Time, now time.Time) *Activity {
	if every := Rhythm(times); every > 0 && now.Sub(times[len(times)-1]) < Silence(every) {
		return &Activity{Every: every, Expected: true}
	}
	return nil
}
