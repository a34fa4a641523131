package pump

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
)

const (
	// precedenceLasts is how long the other backlogs give way after a priority lane was last seen to be late.
	precedenceLasts = 250 * time.Millisecond
	// longestYield keeps them from standing still for good.
	longestYield = 2 * time.Second
	// congestion is how much longer than the quickest a priority write takes when the link is full.
	congestion = 250 * time.Millisecond
)

// precedence has backlogs give way while the topics that go first are late, as on a link that is too thin for both.
type precedence struct {
	until atomic.Int64 // in Unix nanoseconds
}

func (p *precedence) claim(now time.Time) { p.until.Store(now.Add(precedenceLasts).UnixNano()) }

func (p *precedence) yield(ctx context.Context) {
	for began := time.Now(); time.Since(began) < longestYield; {
		if left := time.Until(time.Unix(0, p.until.Load())); left <= 0 || !wait.For(ctx, left) {
			return
		}
	}
}
