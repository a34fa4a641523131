package coord

import (
	"context"
	"time"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/wait"
)

const leaveTimeout = 2 * time.Second

// leave takes the member out of the group, and sees that it stays out. A coordinator stores a departure
// only when the next round ends. One that takes over before then waits a whole session for the member.
func (m *Member) leave(ctx context.Context) {
	seat, _ := m.lease.current()
	if seat.member == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	var err error
	for listed := true; ; {
		if listed {
			if err = m.link.remove(ctx, leaveTimeout, seat.member, "the worker is stopping"); isGroupNews(err) {
				err = nil
			}
		}
		group, known := m.link.describe(ctx, leaveTimeout)
		if listed = group.has(seat.member) || !known && err != nil; known && !listed && group.isSettled() {
			return
		}
		if !wait.For(ctx, firstRetry) {
			break
		}
	}
	if err != nil {
		m.settings.Log.Warn("could not leave the group, so other workers take over only after the session timeout",
			"cause", problem.From(m.settings.Client.Explain(err, kafka.Need{})).Cause)
	}
}
