package pump

import (
	"context"
	"testing"

	"github.com/kferry/kferry/internal/flow"
)

func TestLanesFillOneLongPollBeforeTheNext(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	p := &Pump{Settings: Settings{Flow: &flow.Flow{}}, ctx: ended, fetchers: map[route]*fetcher{}}
	defer p.loops.Wait()
	join := func(broker int32, want int) *turn {
		t.Helper()
		joined := &turn{poll: p.joinPoll(route{broker: broker})}
		if got := joined.poll.route; got != (route{broker: broker, number: want}) {
			t.Fatalf("a lane of broker %d went to %+v, not to its poll %d", broker, got, want)
		}
		return joined
	}

	first := join(1, 0)
	for range lanesPerPoll - 1 {
		join(1, 0)
	}
	join(1, 1)
	join(2, 0)
	first.leavePoll()
	first.leavePoll()
	join(1, 0)
	join(1, 1)
}
