package status

import (
	"context"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
)

// quotasOf describes those that have slowed any of a flow's clients down lately.
func quotasOf(f *flow.Flow) (found []problem.Problem) {
	for client := range f.Clients {
		found = append(found, client.Quotas()...)
	}
	return found
}

// addStarved adds to the failing jobs the reads of which a quota lets none pass.
func addStarved(f *flow.Flow, jobs map[string]problem.Problem) {
	for client := range f.Clients {
		if p := client.Starved(); p != nil {
			jobs["reading from "+client.Alias] = *p
		}
	}
}

// lookUnlessStarved names the quota, and nothing else, if that keeps the target from being read at all.
// A look would otherwise wait for as long as the quota stands.
func (in *inspection) lookUnlessStarved(parent context.Context) Flow {
	ctx, cancel := context.WithCancel(parent)
	var starved *problem.Problem
	var watching sync.WaitGroup
	watching.Go(func() {
		for starved == nil && wait.For(ctx, interval) {
			starved = in.flow.To.Logs.Client.Starved()
		}
		cancel()
	})
	view := in.look(ctx)
	cancel()
	watching.Wait()
	if starved == nil {
		return view
	}
	viewer := &detail{Jobs: map[string]problem.Problem{"reading from " + in.flow.Target: *starved}}
	e := inputOf(in.flow, viewer)
	e.now, e.blind = time.Now(), true
	return e.assemble(AllLanes)
}
