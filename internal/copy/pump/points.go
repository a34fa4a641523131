package pump

import (
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/journal"
)

const (
	// A lane that has moved gets a point this often, and after this many bytes. Between them they bound
	// what a resume has to scan.
	pointInterval = 5 * time.Second
	pointBytes    = 16 << 20

	pointsPerThinning = 8
	ticksPerProbe     = 2
)

// keepRecords writes the lanes' points, all in one request, and has quiet lanes look at their targets.
func (p *Pump) keepRecords() {
	ticker := time.NewTicker(pointInterval)
	defer ticker.Stop()
	for ticks := 0; ; {
		select {
		case <-p.ctx.Done():
			return
		case <-p.due:
			p.writePoints(pointBytes, false)
		case <-ticker.C:
			p.writePoints(0, ticks%ticksPerProbe == 0)
			ticks++
		}
	}
}

func (p *Pump) writePoints(afterBytes int, probe bool) {
	var records []journal.Record
	var moved []*turn
	for _, d := range p.allDrivers() {
		d.mu.Lock()
		if t := d.turn; t != nil && t.unrecorded >= afterBytes {
			if more := t.checkpoint(false); len(more) > 0 {
				records, moved = append(records, more...), append(moved, t)
			}
			if probe {
				t.probeDue = true
				wait.Signal(t.wake)
			}
		}
		d.mu.Unlock()
	}
	// It has no deadline but the request's own, which allows for the pauses of a quota.
	err := p.Journal.Append(p.ctx, records...)
	if err != nil {
		for _, t := range moved {
			t.update(t.copier.Unrecorded)
		}
	}
	// A tick with nothing to write ends the problem too: no point is owed any more.
	if (len(records) > 0 || afterBytes == 0) && p.ctx.Err() == nil {
		p.Problems.Report("journal writes", err)
	}
}

// checkpoint returns the turn's point if it has moved, and now and then what the lane no longer needs.
func (t *turn) checkpoint(last bool) []journal.Record {
	p := t.driver.pump
	t.unrecorded = 0
	point, moved := t.copier.PointToRecord(time.Now(), p.Leased())
	if !moved {
		return nil
	}
	records := []journal.Record{point}
	if t.pointsToThin++; last || t.pointsToThin == pointsPerThinning || t.copier.IsPrivate() {
		t.pointsToThin = 0
		p.Journal.View(func(state *journal.State) {
			records = append(records, state.History(t.settings.Lane).Thin(t.targetStart)...)
		})
	}
	return records
}

func (p *Pump) logLosses(losses ...journal.Loss) {
	for _, loss := range losses {
		log := p.Flow.Log.With("topic", loss.Lane.Topic, "partition", loss.Lane.Partition, "reason", loss.Reason)
		if loss.Last >= loss.First {
			log = log.With("first", loss.First, "last", loss.Last)
		}
		log.Warn(loss.Reason.Describe())
	}
}
