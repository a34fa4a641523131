package lane

import (
	"errors"
	"fmt"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/batch"
)

// Failure says why a batch was not acknowledged.
type Failure int

// The failures of a batch.
const (
	// Unknown is any failure that is not about the batch itself. It may have been appended.
	Unknown Failure = iota
	// OutOfSequence means that the broker expects another sequence or a later epoch.
	OutOfSequence
	// TooLarge means that the batch is over a limit, perhaps after the broker recompressed it.
	TooLarge
	// Invalid means that the broker refuses one of the batch's records.
	Invalid
)

// Lesson is what one turn of a lane passes on to the next. Its zero value knows nothing.
type Lesson struct {
	lane        journal.Lane // offsets mean nothing in another life of the topic
	leaderEpoch int32        // nor, perhaps, under another leader

	claimed    journal.ChainID // the last chain that this worker claimed
	unanswered bool            // one of its batches has an unknown outcome

	refusedChain    journal.ChainID // where the chain cannot go on
	refusedSequence int64

	aloneUntil    int64 // batches before this source offset go in no train
	narrowUntil   int64 // batches before this source offset have at most narrowRecords
	narrowRecords int
	recode        bool   // use the target's codec, so that a batch's final size is known
	skip          *int64 // the source offset of a refused record that may be left out
}

// carriedTo returns what still applies in a new turn.
func (l Lesson) carriedTo(lane journal.Lane, leaderEpoch int32) Lesson {
	if l.lane != lane {
		l = Lesson{lane: lane}
	}
	if l.leaderEpoch != leaderEpoch {
		l.leaderEpoch, l.skip = leaderEpoch, nil
	}
	return l
}

// singleFile is how many records travel one by one after one was refused: they tend to come in runs.
const singleFile = 32

var errTargetRewound = errors.New("the target's log is shorter than what it had acknowledged")

// ErrRetry marks the end of a turn that the next one is expected to get past at once.
var ErrRetry = errors.New("trying again")

// Failed takes the failure of the oldest batch in flight.
func (c *Copier) Failed(failure Failure, err error) {
	f := c.popFlight()
	c.lesson.unanswered = c.lesson.unanswered || failure == Unknown
	if f.silent {
		c.lesson.aloneUntil = max(c.lesson.aloneUntil, f.source) // only then will the broker say what it refuses
	}
	if c.err != nil {
		return
	}
	// A private chain's batch is announced, so no other can take its sequence.
	if failure == OutOfSequence || failure != Unknown && c.chain.Private {
		c.lesson.refusedChain, c.lesson.refusedSequence = c.chain.ChainID, f.sequence-int64(f.records)
	}
	switch failure {
	case Unknown:
	case OutOfSequence:
		err = fmt.Errorf("%w: %w", ErrRetry, err)
	case TooLarge, Invalid:
		err = c.narrow(f, failure, err)
	}
	c.abort(err)
}

// narrow halves a refused batch, turn by turn, until the record at fault stands alone.
func (c *Copier) narrow(f flight, failure Failure, err error) error {
	retry := fmt.Errorf("%w: %w", ErrRetry, err)
	if failure == TooLarge && c.settings.TargetCodec != nil && !c.lesson.recode {
		c.lesson.recode = true
		return retry
	}
	if f.records > 1 {
		c.lesson.narrowUntil, c.lesson.narrowRecords = f.source, f.records/2
		return retry
	}
	c.lesson.narrowUntil, c.lesson.narrowRecords = f.first+singleFile, 1
	switch {
	case c.settings.SkipRefused:
		c.lesson.skip = &f.first
		return retry
	case failure == TooLarge:
		return c.tooLarge(f.first, f.bytes)
	}
	return &problem.Problem{
		Kind:   problem.RecordRefused,
		Cause:  fmt.Sprintf("the target refuses the record at offset %d: %v", f.first, err),
		Remedy: fmt.Sprintf("change the settings of topic %s on the target so that it is accepted, %s", c.settings.Lane.Target, c.orSkip(f.first)),
		Err:    err,
	}
}

func (c *Copier) tooLarge(offset int64, size int) error {
	limit := "the target's limit"
	if c.settings.MaxBytes > 0 && size > c.settings.MaxBytes {
		limit = fmt.Sprintf("the target's limit of %d bytes", c.settings.MaxBytes)
	}
	return &problem.Problem{
		Kind:  problem.RecordTooLarge,
		Cause: fmt.Sprintf("the record at offset %d takes %d bytes, over %s", offset, size, limit),
		Remedy: fmt.Sprintf("raise max.message.bytes of topic %s on the target to %d or more, and segment.bytes if it is lower, %s",
			c.settings.Lane.Target, size, c.orSkip(offset)),
	}
}

func (c *Copier) corrupt(corruption batch.Corruption) error {
	if oversized, ok := errors.AsType[*batch.OversizedError](corruption.Err); ok {
		return c.oversized(oversized, onlyLacksMemory(corruption))
	}
	return &problem.Problem{
		Kind:   problem.CorruptBatch,
		Cause:  fmt.Sprintf("the source batch at offsets %d to %d is corrupt: %v", corruption.From, corruption.To-1, corruption.Err),
		Remedy: "move the source partition's leader to a replica with a sound copy, " + c.orSkip(corruption.From),
		Err:    corruption.Err,
	}
}

func (c *Copier) orSkip(offset int64) string { return "or " + c.settings.SkipRemedy(offset) }

func (c *Copier) oversized(err *batch.OversizedError, several bool) error {
	var remedy string
	switch err.What {
	case batch.WholeBatch:
		remedy = fmt.Sprintf("raise kferry.memory.bytes to %d or more", err.Size)
	case batch.OneRecord:
		remedy, several = fmt.Sprintf("raise kferry.memory.bytes to %d or more", 2*err.Size), false
	case batch.Block:
		remedy = "raise kferry.memory.bytes, of which a block may take half"
	default:
		remedy = "have the target take the batch as it is, with no other codec or lower limit"
	}
	if !several {
		remedy += ", " + c.orSkip(err.Offset)
	}
	return &problem.Problem{Kind: problem.RecordTooLarge, Cause: err.Error(), Remedy: remedy, Err: err}
}
