package lane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/record/batch"
)

// A broker forgets a producer whose last batch has old timestamps, and then takes any sequence. If it refused one
// batch of a pipeline it would append the next, so such batches would each need a round trip.
//
// But a broker that refuses a request with acks=0 closes the connection, and reads nothing behind it. So old batches
// go in trains: all but the last with acks=0, and the last with acks=all. Its acknowledgement says that the log is
// replicated past them all, and its offset that they are all there. Nothing follows before that has come.

// train is the batches with acks=0 since the last acknowledgement.
type train struct {
	flight        // the sum of those that the broker has got past
	sentBytes int // of all of them, until the last batch is sent
	rights    rights
}

func (t train) isOpen() bool { return t.records > 0 }

// rights says whether the target may be read. If not, a train that is cut short would be copied again.
type rights int

const (
	unasked rights = iota
	readable
	writeOnly
)

// sharedStretch is how many offsets go without trains after other writers' batches have got into one.
const sharedStretch = 1 << 20

var (
	errTrainMoved = errors.New("the target's offsets do not show that a train has landed whole")
	errTrainCut   = errors.New("a train has no last batch")
)

// trustedAge is safely under the 24 hours after which a broker forgets a producer. It counts from
// the timestamp in the producer's last batch, however lately that was written.
const trustedAge = 23 * time.Hour

func isOld(timestamp int64, now time.Time) bool { return timestamp < now.Add(-trustedAge).UnixMilli() }

// IsInHistory reports whether the lane is copying records so old that they go in trains, or else alone.
func (c *Copier) IsInHistory(now time.Time) bool { return c.proven && isOld(c.acked.Timestamp, now) }

// maySend is rule E, and the pace of chains that the broker cannot check.
func (c *Copier) maySend(now time.Time) bool {
	if len(c.flights) == 0 {
		return true
	}
	last := c.flights[len(c.flights)-1]
	return last.silent || c.Idempotent() && !last.exposed && !isOld(last.timestamp, now)
}

// runsTrains reports whether the batches from a source offset on may go in trains, if the target can be read.
func (c *Copier) runsTrains(link Link, from int64) bool {
	return link.TrainBytes > 0 && c.proven && c.Idempotent() && !c.settings.Unfenced && !c.othersWrite && c.train.rights != writeOnly &&
		from >= max(c.lesson.aloneUntil, c.lesson.narrowUntil)
}

// goesSilently reports whether a batch goes with acks=0. It has left the queue.
func (c *Copier) goesSilently(link Link, f flight) bool {
	return isOld(f.timestamp, link.Now) && c.runsTrains(link, f.first) && c.train.rights == readable &&
		!c.stopping && c.train.sentBytes+f.bytes < link.TrainBytes && c.hasSuccessor(f)
}

// hasSuccessor reports whether another batch of the chain can follow one at once.
func (c *Copier) hasSuccessor(f flight) bool {
	if c.chain.Private {
		return c.announced > 0 && (!c.chain.Identical || c.built[0].first == f.end)
	}
	for _, span := range c.queue[c.head:] {
		if !c.fits(span) || c.nextSkip(span.From) < span.To {
			return false
		} else if span.Keep {
			return !c.chain.Identical || span.From == f.end
		}
	}
	return false
}

func (c *Copier) askRights() Step {
	found, task := readable, &Task{}
	task.run = func(ctx context.Context, env Env) error {
		_, err := env.Target.Producers(ctx)
		if errors.Is(err, batch.ErrUnreadable) {
			found, err = writeOnly, nil
		}
		return err
	}
	task.finish = func() { c.train.rights = found }
	c.taskRunning = true
	return Step{Task: task}
}

// Passed takes the outcome of the oldest batch in flight if that went with acks=0: the broker has answered a
// later request on the same connection.
func (c *Copier) Passed() {
	f := c.popFlight()
	f.records, f.bytes = f.records+c.train.records, f.bytes+c.train.bytes
	c.train.flight = f
}

// giveUpTrains ends the turn, so that a resume finds out what has landed.
func (c *Copier) giveUpTrains(until int64, why error) {
	c.lesson.aloneUntil = max(c.lesson.aloneUntil, until)
	c.abort(fmt.Errorf("%w: %w", ErrRetry, why))
}

// IsInTrain reports whether a train waits for its last batch.
func (c *Copier) IsInTrain() bool { return c.train.sentBytes > 0 }
