package grants

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/catalog"
)

func rulesOf(fences []journal.Fence) (rules []access.Rule) {
	for _, fence := range fences {
		rules = append(rules, fence.Rule)
	}
	return rules
}

// FencesOnTarget returns the ACLs with which a move the other way has stopped writes on a flow's target.
// reverse is the journal of that move's flow, and may be nil.
func FencesOnTarget(f *flow.Flow, reverse *store.Store) []access.Rule {
	rules := rulesOf(f.Fences(true))
	for _, fence := range store.Get(reverse, journal.All[journal.Fence]) {
		if !fence.OnTarget && !slices.Contains(rules, fence.Rule) {
			rules = append(rules, fence.Rule)
		}
	}
	return rules
}

// Fence stops writes on a flow's source. It must be closed.
type Fence struct {
	flow *flow.Flow
	back *flow.Flow // nil unless the file has a flow the other way
}

// OpenFence returns the fence of a flow that has all its clients.
func OpenFence(ctx context.Context, f *flow.Flow) (*Fence, error) {
	fence := &Fence{flow: f}
	for _, settings := range f.File.AllFlows {
		if settings.Source != f.Target || settings.Target != f.Source {
			continue
		}
		fence.back = flow.New(f.File, settings, f.Log)
		if err := fence.back.OpenIfRun(ctx, flow.OnTarget); err != nil {
			fence.Close()
			return nil, err
		}
	}
	return fence, nil
}

// Close closes the clients of the flow the other way.
func (f *Fence) Close() {
	if f.back != nil {
		f.back.Close()
	}
}

// Plan returns the ACLs that would close some source topics to everyone but kferry and the super users.
func (f *Fence) Plan(ctx context.Context, topics []string) ([]access.Rule, error) {
	source := f.flow.From.Admin
	rules, err := flow.ListRules(ctx, source, kmsg.ACLResourceTypeTopic)
	if kafka.HasNoACLs(err) {
		return nil, &problem.Problem{
			Kind: problem.Access, Cause: f.flow.Source + " has no authorizer, so --fence cannot stop writes there", Remedy: "stop the producers, and leave out --fence",
		}
	} else if err != nil {
		return nil, err
	}
	if source.ClusterDenies(ctx, kmsg.ACLOperationAlter) {
		return nil, source.Explain(kerr.ClusterAuthorizationFailed, kafka.OnCluster("Alter"))
	}
	fencing := access.Fencing{Topics: topics, Rules: rules, Logins: access.FlowsAmong(rules, flow.JournalOf(f.flow.Target))}
	fencing.WritesBack = len(fencing.Logins) > 0
	if fencing.Default, fencing.SuperUser, err = catalog.Baseline(ctx, rules, source, f.flow.From.Logs.Client); err != nil {
		return nil, err
	}
	fencing.Logins = append(fencing.Logins, source.Principal(), f.flow.From.Logs.Client.Principal())
	if f.back != nil {
		writer := f.back.To.Logs.Client
		_, superUser, err := catalog.Baseline(ctx, rules, writer)
		if err != nil {
			return nil, err
		}
		fencing.Logins, fencing.WritesBack = append(fencing.Logins, writer.Principal()), !superUser
	}
	fencing.Logins = slices.Compact(slices.Sorted(slices.Values(fencing.Logins)))
	planned, err := fencing.Plan()
	if err != nil {
		return nil, &problem.Problem{
			Kind: problem.Access, Cause: fmt.Sprintf("--fence cannot work on %s: %v, since everyone may", f.flow.Source, err),
			Remedy: "allow its producers by name, or make kferry a super user there; or stop the producers, and leave out --fence",
		}
	}
	return planned, nil
}

// Raise creates the ACLs of a plan.
func (f *Fence) Raise(ctx context.Context, rules []access.Rule) error {
	if err := f.record(ctx, rules, func(fence journal.Fence) journal.Record { return fence }); err != nil {
		return err
	}
	return create(ctx, f.flow.From.Admin, rules)
}

// Lift deletes some of the fence's ACLs.
func (f *Fence) Lift(ctx context.Context, rules []access.Rule) error {
	if err := remove(ctx, f.flow.From.Admin, rules); err != nil {
		return err
	}
	return f.record(ctx, rules, func(fence journal.Fence) journal.Record { return journal.Removal{Record: fence} })
}

func (f *Fence) record(ctx context.Context, rules []access.Rule, as func(journal.Fence) journal.Record) error {
	var own, theirs []journal.Record
	for _, r := range rules {
		fence := journal.Fence{Rule: r, At: time.Now().UnixMilli()}
		own = append(own, as(fence))
		fence.OnTarget = true
		theirs = append(theirs, as(fence))
	}
	if err := f.flow.Store(ctx, own...); err != nil || f.back == nil {
		return err
	}
	return f.back.Store(ctx, theirs...)
}

// LiftOnTarget lifts the fences on those topics of a flow's target that applications come back to. It needs only
// the target. The leader of the flow the other way forgets them once it sees the move.
func LiftOnTarget(ctx context.Context, f *flow.Flow, reverse *store.Store, comesBack func(topic string) bool) (lifted int, err error) {
	rules := slices.DeleteFunc(FencesOnTarget(f, reverse), func(r access.Rule) bool { return !comesBack(r.Name) })
	if err := remove(ctx, f.To.Admin, rules); err != nil {
		return 0, err
	}
	var removals []journal.Record
	for _, r := range rules {
		removals = append(removals, journal.Removal{Record: journal.Fence{Rule: r, OnTarget: true}})
	}
	return len(rules), f.Store(ctx, removals...)
}

// ForgetLifted takes the fences off the record whose topics' writers have come back since.
func ForgetLifted(ctx context.Context, f *flow.Flow) error {
	var removals []journal.Record
	for _, fence := range f.Fences(false) {
		if end := f.LastMove(fence.Name).Return; end != nil && end.At > fence.At {
			removals = append(removals, journal.Removal{Record: fence})
		}
	}
	return f.Store(ctx, removals...)
}
