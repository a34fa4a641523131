package lane_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
)

// worker drives the lane as package pump does, one small action at a time.
type worker struct {
	*world
	turn   *turn
	lesson lane.Lesson
	frozen bool

	dropsEchoes bool
	skipRefused bool
	skips       []int64
	adjust      func(*lane.Settings)
	lastErr     error
}

// turn is a worker's time from one Resume to the next.
type turn struct {
	*world
	env    lane.Env
	view   sourceView
	filter batch.Filter
	copier *lane.Copier
	conn   *connection

	// Resume and tasks run as coroutines that pause at each call to a broker.
	next   func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	failed bool // the call that is paused times out

	scanned int // the step at which it noted the target's end
	claimed *journal.Chain
}

const simulatedMaxHole = 1000

var errTimeout = errors.New("timed out")

func (t *turn) pause() error {
	if !t.yield(struct{}{}) || t.failed {
		return errTimeout
	}
	return nil
}

func (t *turn) spawn(run func()) {
	t.failed = false
	t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		run()
	})
}

func (w *worker) leased() bool { return w.splitBrain || w.owner == w }

func (w *worker) begin() {
	t := &turn{world: w.world}
	t.view = sourceView{t, w.source.topicID, w.source.epoch}
	t.env = lane.Env{
		Source: t.view, Target: targetView{t, w.target.leader}, Journal: journalView{t},
		Now: func() time.Time { return w.now }, Nonce: w.rand.Uint64, Leased: w.leased, Fetch: t.view.fetchCommitted,
	}
	settings := lane.Settings{Lane: w.lane(), Filter: batch.Filter{Committed: true}, SkipRefused: w.skipRefused, Skips: w.skips, Inherited: w.inherited}
	t.env.Padder, t.env.FetchTarget, settings.Identical, settings.MaxHole = targetView{t, w.target.leader}, t.env.Target.Read, w.identical, simulatedMaxHole
	settings.Unfenced = w.target.epochs != fencing && w.broken != ruleG
	settings.SkipRemedy = func(offset int64) string { return fmt.Sprint("skip offset ", offset) }
	if w.dropsEchoes {
		settings.Filter.Echoes = []int64{echoProducer}
	}
	if w.source.marks {
		settings.Filter.Edits = batch.Edits{{If: batch.Condition{HasHeader: markHeader}, Drop: true}}
		if w.dropsEchoes { // its file is another
			settings.Filter.Edits = batch.Edits{{DropHeaders: []string{markHeader}}}
		}
	}
	if w.adjust != nil {
		w.adjust(&settings)
	}
	w.turn, t.filter = t, settings.Filter
	t.spawn(func() { t.copier, _, w.lastErr = lane.Resume(context.Background(), t.env, settings, w.lesson) })
}

// advance begins a turn, takes one step of its coroutine, or ends it.
func (w *worker) advance() {
	t := w.turn
	switch {
	case t == nil:
		if w.leased() {
			w.begin()
		}
	case t.next != nil:
		if _, paused := t.next(); !paused {
			t.next = nil
		}
	case t.copier == nil:
		w.turn = nil
	default:
		if !w.leased() {
			t.copier.Stop()
		}
		if over, err := t.copier.Over(); over {
			w.checkpoint()
			w.lesson, w.lastErr, w.turn = t.copier.Lesson(), err, nil
		}
	}
}

func (w *worker) copier() *lane.Copier {
	if w.turn == nil {
		return nil
	}
	return w.turn.copier
}

func (w *worker) fetch() {
	c := w.copier()
	if c == nil {
		return
	}
	if offset, wanted := c.FetchOffset(); wanted {
		targetEnd := w.target.watermark
		fetch, err := w.source.fetch(offset, true, w.fetchSize(), w.turn.view.encode)
		if err != nil || w.turn.view.fenced() {
			c.Close()
			return
		}
		var sifted lane.Sifted
		sifted.Take(fetch, w.turn.filter, &batch.Packer{})
		c.Offer(&sifted)
		c.SawTargetEnd(targetEnd)
	}
}

func (w *worker) send() {
	c, t := w.copier(), w.turn
	if c == nil || !w.leased() || t.next != nil && w.aheadBytes == 0 {
		return
	}
	if t.conn == nil {
		t.conn = &connection{leader: t.env.Target.(targetView).leader, staysOpen: w.broken == ruleE}
		w.connections = append(w.connections, t.conn)
	}
	link := lane.Link{Now: w.now, Packer: &batch.Packer{}, Keep: keepCopy, Large: true, Late: w.trainBytes > 0, AheadBytes: w.aheadBytes, TrainBytes: w.trainBytes}
	step := c.Next(link)
	for step.Task == nil && step.Batch == nil && c.Ready(w.now) { // it has built a batch
		step = c.Next(link)
	}
	switch {
	case step.Task != nil:
		t.spawn(func() { c.Finish(step.Task, step.Task.Run(context.Background(), t.env)) })
	case step.Batch != nil:
		b := decodeBatch(step.Batch)
		b.sender, b.chain, b.sent, b.silent = t, w.numberOf(b), w.step, step.Silent
		b.old = w.now.Sub(time.UnixMilli(step.Batch.MaxTimestamp())) > 24*time.Hour
		t.conn.requests = append(t.conn.requests, b)
	}
}

func keepCopy(b batch.Batch, _ int64) batch.Batch { return slices.Clone(b) }

func (w *worker) receive() {
	if c, t := w.copier(), w.turn; c != nil && t.conn != nil && len(t.conn.replies) > 0 {
		r := t.conn.replies[0]
		t.conn.replies = t.conn.replies[1:]
		switch {
		case r.failed:
			c.Failed(r.failure, errRefused)
		case r.silent:
			c.Passed()
		default:
			c.Acked(r.offset)
		}
	}
}

// timeOut gives up on all that is outstanding, which may still take effect.
func (w *worker) timeOut() {
	if w.turn == nil {
		return
	}
	w.turn.failed, w.turn.conn = true, nil
	for c := w.copier(); c != nil && c.InFlight() > 0; {
		c.Failed(lane.Unknown, errTimeout)
	}
}

func (w *worker) checkpoint() {
	if c := w.copier(); c != nil {
		if point, ok := c.PointToRecord(w.now, w.leased()); ok {
			w.log.send(append([]journal.Record{point}, w.log.state.History(point.Chain.Lane).Thin(w.target.start)...)...)
		}
	}
}

func (w *worker) crash() {
	if w.turn != nil && w.turn.next != nil {
		w.turn.stop()
	}
	w.turn, w.lesson, w.frozen = nil, lane.Lesson{}, false
}
