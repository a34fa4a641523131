package pump

import (
	"context"

	"github.com/kferry/kferry/internal/record/batch"
)

// Schemas keeps records behind the schemas that they need.
type Schemas interface {
	// Admit is asked at every resume. An error blocks the lane.
	Admit(ctx context.Context, topic string) error
	// Look returns once all that the source holds now may be copied, but for the topics that Refusal names. It
	// reports false if it could not make sure, and records go on all the same.
	Look(ctx context.Context) (covered bool, err error)
	Refusal(topic string) error
}

// schemaLook is the one look that all the lanes of a fetch response share.
type schemaLook struct {
	taken, covered bool
	err            error
}

// awaitSchemas returns once a fetch may be sent on. A look covers the log up to the end that the fetch has
// reported, so a backlog needs only one.
func (t *turn) awaitSchemas(ctx context.Context, fetch batch.Fetch, look *schemaLook) error {
	schemas := t.driver.schemas()
	if schemas == nil || len(fetch.Data) == 0 {
		return nil
	}
	if covered := t.schemasUntil.Load(); fetch.End > covered && fetch.Reaches(covered) {
		if !look.taken {
			look.taken = true
			look.covered, look.err = schemas.Look(ctx)
		}
		if look.err != nil {
			return look.err
		} else if look.covered {
			t.schemasUntil.Store(fetch.End)
		}
	}
	return schemas.Refusal(t.source.Topic)
}

// schemas is nil for a lane that waits for none.
func (d *driver) schemas() Schemas {
	if d.pump.Schemas == nil || d.pump.Flow.Policy.IsHeartbeat(d.name.Topic) {
		return nil
	}
	return d.pump.Schemas
}
