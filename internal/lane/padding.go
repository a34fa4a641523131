package lane

import (
	"context"
	"fmt"
	"math"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/record/batch"
)

// A broker gives each record the next offset. So a chain that keeps offsets identical ends its batches wherever the
// source has no record to copy, and uses up those offsets with markers. To its sequences they are like another
// writer's batches, so whatever becomes of them, no record is lost or repeated. Only its offset is at stake: rule H.

// mostMarkers go in one request. More would gain little, and hold up other lanes.
const mostMarkers = 1000

// padding is what a turn knows of the target's end, and how it writes markers.
type padding struct {
	end     int64               // that the log is known to have reached
	written int64               // that it has reached if all markers have landed
	fresh   bool                // the last thing known is an acknowledgement, so there is no need to look
	last    batch.ProducerState // as the turn's last marker has left it; zero before the first
}

// PaddingLeft returns how many offsets have to be used up before the next batch, as far as that is known.
func (c *Copier) PaddingLeft() int64 {
	if !c.chain.Identical || c.lastSent() != nil {
		return 0
	}
	return max(c.nextOffset()-c.padding.end, 0)
}

// nextOffset is one that the next batch does not begin before. Nothing is in flight.
func (c *Copier) nextOffset() int64 {
	if len(c.built) > 0 {
		return c.built[0].first
	}
	return c.acked.Source
}

// landsInPlace reports whether a batch that begins at a source offset can go without padding before it.
func (c *Copier) landsInPlace(first int64) bool {
	if !c.chain.Identical {
		return true
	}
	if f := c.lastSent(); f != nil {
		return first == f.end
	}
	return first <= c.padding.end
}

// pad is the task that looks at the target's end, or writes some markers, or both.
func (c *Copier) pad() Step {
	p, want, settings := c.padding, c.nextOffset(), c.settings
	p.fresh = p.fresh && len(settings.Filter.Echoes) == 0 // what came from the target has moved its end
	var seen int64
	task := &Task{}
	task.run = func(ctx context.Context, env Env) (err error) {
		var markers batch.Markers
		if markers, err = p.plan(ctx, env, want); err != nil {
			return err
		}
		switch seen = p.end; {
		case markers.Count == 0:
			return nil
		case want-p.end > settings.MaxHole:
			return HoleTooLarge(settings.Lane.Topic, settings.Lane.Partition, batch.Bounds{Start: p.end, End: want}, settings.MaxHole)
		case !env.Leased():
			return ErrLeaseLapsed
		}
		if err := env.Padder.Mark(ctx, markers); err != nil {
			return err
		}
		p.wrote(markers)
		return nil
	}
	task.finish = func() {
		if seen > max(c.padding.end, c.padding.written) {
			c.passTarget(min(seen, want), false)
		}
		// No batch of the chain lies before its source offset, though a stale worker's may lie at it.
		c.padding, c.acked.Scanned = p, max(c.acked.Scanned, min(p.end, want))
	}
	c.taskRunning = true
	return Step{Task: task}
}

// plan brings the end up to date, and returns the next markers on the way from there to an offset.
func (p *padding) plan(ctx context.Context, env Env, want int64) (markers batch.Markers, err error) {
	if !p.fresh {
		if p.end, err = env.Padder.LogEnd(ctx); err != nil || p.end >= want {
			return markers, err
		}
	}
	if p.last.ID != 0 {
		return markersAfter(p.last, want-p.end), nil
	}
	// In this order: the first marker lands only if no other has since the producers were asked for.
	states, err := env.Padder.Padders(ctx)
	if err != nil {
		return markers, err
	}
	if p.end, err = env.Padder.LogEnd(ctx); err != nil || p.end >= want {
		return markers, err
	}
	return firstMarker(states, env.Nonce()), nil
}

// wrote takes the acknowledgement of some markers. A broker answers for all of a partition's at once, and the
// success of one hides the refusal of another, so several count only once the log's end has shown them.
func (p *padding) wrote(m batch.Markers) {
	p.last = batch.ProducerState{ID: m.Producer, Epoch: m.Epoch, Fence: m.Fence + int32(m.Count-1)*batch.FenceStep}
	if p.written, p.fresh = p.end+int64(m.Count), m.Count == 1; p.fresh {
		p.end = p.written
	}
}

// markersAfter returns up to so many markers that follow a turn's own last one.
func markersAfter(last batch.ProducerState, most int64) batch.Markers {
	last = withRoom(last)
	room := int64(math.MaxInt32-last.Fence) / batch.FenceStep
	return batch.Markers{Producer: last.ID, Epoch: last.Epoch, Fence: last.Fence + batch.FenceStep, Count: int(min(most, room, mostMarkers))}
}

// firstMarker returns a turn's first. Against the marker that an earlier turn may still have on its way it has a
// higher epoch and a lower fence, so that whichever lands first has the other refused. Two first markers stand
// to each other in the same way, unless they draw the same number.
func firstMarker(states []batch.ProducerState, nonce uint64) batch.Markers {
	last := batch.ProducerState{ID: batch.FirstMarkerProducer}
	for _, state := range states {
		if state.ID >= last.ID {
			last = state
		}
	}
	markers, draw := markersAfter(last, 1), 1+int32(nonce%(batch.FenceStep-1))
	markers.Epoch, markers.Fence = markers.Epoch+int16(draw), markers.Fence-draw
	return markers
}

// withRoom moves on to the next producer id once epochs or fences run out.
func withRoom(last batch.ProducerState) batch.ProducerState {
	if last.Epoch > math.MaxInt16-batch.FenceStep || last.Fence > math.MaxInt32-batch.FenceStep {
		return batch.ProducerState{ID: last.ID + 1}
	}
	return last
}

// HoleTooLarge is the refusal to fill some offsets with markers.
func HoleTooLarge(topic string, partition int32, hole batch.Bounds, limit int64) error {
	size := hole.End - hole.Start
	return &problem.Problem{
		Kind: problem.Offsets,
		Cause: fmt.Sprintf("partition %d of %s has no record to copy at offsets %d to %d, and identical offsets pad at most %d in a row",
			partition, topic, hole.Start, hole.End-1, limit),
		Remedy: fmt.Sprintf("raise kferry.offsets.max.hole to %d or more, which writes %d MB there, or leave the topic out of kferry.offsets.topics. "+
			"If the source has deleted those offsets, you can delete the copy instead, so that it is filled anew", size, size*batch.MarkerBytes/1e6),
	}
}
