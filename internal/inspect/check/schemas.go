package check

import (
	"context"
	"fmt"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/sync/schemas"
)

const topicsNamed = 5

// trySchemas finds what would keep the target's registry from having the source's ids.
func (c *flowCheck) trySchemas(ctx context.Context) {
	if !c.flow.Schemas.Enabled {
		return
	}
	report, err := schemas.Compare(ctx, c.flow, schemas.Imports)
	c.report(Failed, Schemas, "registry", err)
	for _, subject := range report.Copies {
		if subject.Problem == nil {
			continue
		}
		fault := *subject.Problem
		if len(subject.Blocks) > 0 {
			fault.Cause += fmt.Sprintf("; that blocks %s", display.Some(subject.Blocks, topicsNamed))
		}
		c.report(Failed, Schemas, "conflict", &fault)
	}
	if c.troubles(Schemas) == 0 {
		c.passf(Schemas, "the registry of %s has %d of %s in %s, and can import under the same ids", c.flow.Target,
			report.Versions-report.Lacking, display.Plural(report.Versions, "version"), display.Plural(report.Subjects, "subject"))
	}
}
