package catalog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/sync/access"
)

// gatePatience is how long a lane waits for the leader to create ACLs before it counts as blocked.
const gatePatience = 10 * time.Second

// ACLGate keeps a worker from writing to a copy that someone could read against the source's ACLs.
//
// It asks both clusters, and does not take the leader's word. Having the leader create a topic only
// after its DENYs would miss copies that exist already, and DENYs that were added while no worker ran.
type ACLGate struct {
	surveyor *aclSurveyor
	scope    *coalesce.Scope
	checks   *coalesce.Queue[flow.Mirror, aclVerdict]

	mu       sync.Mutex
	admitted map[string]topicid.ID // the life of each copy that has passed
}

// aclVerdict is what the gate has found of one target topic.
type aclVerdict struct {
	exposure string // empty if there is none
	standby  bool   // the flow has had no record for it, so it is to be checked again
}

// NewACLGate returns a gate, which must be closed.
func (c *Catalog) NewACLGate() *ACLGate {
	g := &ACLGate{surveyor: c.newACLSurveyor(), scope: coalesce.NewScope(), admitted: map[string]topicid.ID{}}
	g.checks = coalesce.NewQueue(g.scope, g.check)
	return g
}

// Close ends the requests that are out.
func (g *ACLGate) Close() {
	g.scope.Close()
	g.surveyor.close()
}

// Admit returns once a lane may write to its copy, or with the reason why it may not yet.
func (g *ACLGate) Admit(ctx context.Context, lane journal.Lane) error {
	f := g.surveyor.flow
	g.mu.Lock()
	life, passed := g.admitted[lane.Target]
	g.mu.Unlock()
	if !f.SyncTopicACLs.Enabled || passed && life == lane.TargetID {
		return nil
	}
	mirror := flow.Mirror{Topic: kafka.Topic{Name: lane.Topic, ID: lane.TopicID}, Target: lane.Target}
	deadline := time.Now().Add(gatePatience)
	for pause := retryPause / 10; ; pause = min(2*pause, 2*retryPause) {
		verdict, err := g.checks.Do(ctx, mirror)
		if err != nil {
			return err
		}
		if verdict.standby {
			return nil
		}
		if verdict.exposure == "" {
			break
		}
		if time.Now().After(deadline) || !wait.For(ctx, pause) {
			return &problem.Problem{
				Kind:   problem.Access,
				Cause:  fmt.Sprintf("nothing is written to topic %s on %s while it could be read against the ACLs on %s: %s", lane.Target, f.Target, f.Source, verdict.exposure),
				Remedy: "mend what 'kferry status' says of ACL sync, or narrow the target's own ALLOWs; or set sync.topic.acls.enabled=false",
			}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted[lane.Target] = lane.TargetID
	return nil
}

// check returns how each copy is exposed, if it is.
func (g *ACLGate) check(ctx context.Context, mirrors []flow.Mirror) ([]coalesce.Result[aclVerdict], error) {
	view, err := g.surveyor.look(ctx, mirrors)
	if err != nil {
		return nil, err
	}
	if isOutage(view.sourceErr) && !kafka.HasNoACLs(view.targetErr) {
		return nil, withACLsOffRemedy(view.sourceErr)
	}
	results := make([]coalesce.Result[aclVerdict], len(mirrors))
	if view.targetErr != nil {
		for i, m := range mirrors {
			if !kafka.HasNoACLs(view.targetErr) && (isOutage(view.targetErr) || access.Denies(view.source.On(m.Name))) {
				results[i].Err = withACLsOffRemedy(view.targetErr)
			}
		}
		return results, nil
	}
	view.partial = true
	copies, err := g.surveyor.copies(ctx, view)
	if err != nil {
		return nil, err
	}
	onRecord := sync.OnceValue(func() map[string]bool {
		targets := map[string]bool{}
		for _, known := range store.Get(g.surveyor.flow.Journal, (*journal.State).Copies) {
			targets[known.Target] = true
		}
		return targets
	})
	verdicts, waiting := map[string]aclVerdict{}, false
	for _, c := range copies {
		verdict := aclVerdict{exposure: c.Exposure(), standby: c.Role == access.Original}
		if c.Role == access.Copied && g.surveyor.mayShareName(c) && c.Saved.Target == "" && !onRecord()[c.Target] {
			verdict.exposure = "other flows cannot see yet that this one writes to it, and may grant rights on it"
		}
		verdicts[c.Target], waiting = verdict, waiting || verdict.exposure != ""
	}
	for i, m := range mirrors {
		results[i].Value = verdicts[m.Target]
	}
	if !waiting {
		g.surveyor.close() // other flows' journals are not worth their memory between new lanes
	}
	return results, nil
}

// isOutage reports whether a cluster that should list its ACLs has failed to. One that denies the
// listing or lacks the request never will, and must not stop the copying for good.
func isOutage(err error) bool {
	if err == nil || kafka.HasNoACLs(err) || deniesListing(err) {
		return false
	}
	_, answered := errors.AsType[*kerr.Error](err)
	return answered || problem.From(err).Kind != problem.Other
}
