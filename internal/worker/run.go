package worker

import (
	"context"
	"errors"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/copy/coord"
	"github.com/kferry/kferry/internal/copy/guard"
	"github.com/kferry/kferry/internal/copy/limit"
	"github.com/kferry/kferry/internal/copy/provenance"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/copy/repair"
	"github.com/kferry/kferry/internal/copy/stranded"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/handover"
	"github.com/kferry/kferry/internal/inspect/status"
	"github.com/kferry/kferry/internal/sync/catalog"
	"github.com/kferry/kferry/internal/sync/forget"
	"github.com/kferry/kferry/internal/sync/groups"
	"github.com/kferry/kferry/internal/sync/outlook"
	"github.com/kferry/kferry/internal/sync/purge"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// flowRun is a flow while it has one journal.
type flowRun struct {
	flow     *flow.Flow
	problems *problem.Log

	pump     *pump.Pump
	member   *coord.Member
	catalog  *catalog.Catalog
	aclGate  *catalog.ACLGate
	gate     *catalog.ConfigGate
	groups   *groups.Job
	outlook  *outlook.Job
	stranded *stranded.Settler
	schemas  *schemas.Syncer // nil if the flow copies none
	topics   *topics
	origins  *provenance.Tracker
	takeover *handover.Takeover
	demands  *limit.Exchange
	orders   orders
	rates    rates

	// abort ends the run. The flow starts again, unless the cause is errRefused.
	abort context.CancelCauseFunc
}

type job = func(context.Context)

func (s *supervisor) newRun(f *flow.Flow, gate *guard.Gate, syncer *schemas.Syncer) *flowRun {
	r := &flowRun{
		flow: f, problems: s.problems, catalog: catalog.New(f, s.problems), gate: catalog.NewGate(f), groups: groups.NewJob(f, s.problems),
		origins: provenance.New(f, s.problems), takeover: handover.NewTakeover(f, s.problems), demands: limit.NewExchange(f, s.worker.identity.ID),
		outlook: outlook.NewJob(f, s.problems), stranded: stranded.New(f), schemas: syncer,
	}
	r.member = coord.New(coord.Settings{
		Client: f.To.Admin, Group: f.WorkerGroup(), SessionTimeout: f.SessionTimeout, HeartbeatInterval: f.HeartbeatInterval,
		ConfigHash: f.Hash(), ConfigTime: f.File.Modified, Problems: s.problems, Log: f.Log,
	}, r)
	r.aclGate, r.takeover.Hold = r.catalog.NewACLGate(), r.origins.RequireNoMM2Copies
	r.topics = newTopics(s, gate, r.member.Want)
	settings := pump.Settings{
		Flow: f, Journal: f.Journal.Writer(f.Clusters.SourceCluster, f.Clusters.TargetCluster), Budget: s.worker.budget, Leased: r.member.Held, Problems: s.problems,
		Inherited: r.takeover.Inherited, Missing: r.catalog.Problem, Admit: r.gate.Admit, MayWrite: r.aclGate.Admit, Provenance: r.origins,
		Stranded: r.stranded.Review,
	}
	if syncer != nil {
		settings.Schemas = syncer
	}
	r.pump = pump.New(settings)
	r.stranded.Pump = r.pump
	return r
}

// AddNeeds adds what all the jobs of a worker need of a flow's clusters.
func AddNeeds(n *flow.Needs) {
	for _, add := range []func(*flow.Needs){
		flow.AddNeeds, pump.AddNeeds, provenance.AddNeeds, coord.AddNeeds, status.AddNeeds, handover.AddNeeds, groups.AddNeeds, catalog.AddNeeds, purge.AddNeeds,
	} {
		add(n)
	}
}

// jobs are what every worker of the flow does.
func (r *flowRun) jobs() []job {
	jobs := []job{
		r.topics.follow,
		r.followJournal,
		func(ctx context.Context) { r.takeover.Run(ctx, r.pump.Interrupt) },
		func(ctx context.Context) { r.demands.Run(ctx, r.demand) },
		r.origins.Run,
		repair.New(r.pump).Run,
		r.keepGuard,
	}
	if r.schemas != nil {
		jobs = append(jobs, r.schemas.Run)
	}
	return jobs
}

// leaderJobs are what one worker does for the whole flow.
func (r *flowRun) leaderJobs() []job {
	jobs := []job{
		func(ctx context.Context) { r.catalog.Run(ctx, r.topics.mirrors, r.topics.changed) },
		r.groups.Run,
		func(ctx context.Context) {
			forget.Job{Flow: r.flow, Release: r.takeover.Release}.Run(ctx, r.topics.mirrors)
		},
		func(ctx context.Context) { r.outlook.Run(ctx, r.topics.mirrors) },
		func(ctx context.Context) { purge.Job{Flow: r.flow, Problems: r.problems}.Run(ctx, r.topics.mirrors) },
	}
	if r.schemas != nil {
		jobs = append(jobs, r.schemas.Lead)
	}
	return jobs
}

// run returns when ctx ends, or with the cause of an abort. The jobs outlast the lanes' drain.
func (r *flowRun) run(ctx context.Context) error {
	defer r.flow.Close()
	if r.schemas != nil {
		defer r.schemas.Close()
	}
	defer r.origins.Close()
	defer r.gate.Close()
	defer r.aclGate.Close()
	defer r.stranded.Close()
	defer r.pump.Close()
	stopping := ctx
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)

	r.obey()
	if ctx.Err() != nil { // before any lane can start
		return context.Cause(ctx)
	}
	r.flow.Log.Info("flow started", "source_cluster", r.flow.Clusters.SourceCluster, "target_cluster", r.flow.Clusters.TargetCluster)
	stopJobs := parallel.Start(context.WithoutCancel(ctx), r.jobs()...)
	r.member.Run(ctx)
	stopJobs()
	if stopping.Err() != nil && !errors.Is(context.Cause(stopping), errChanged) {
		r.takeover.HandBackIfLast(context.WithoutCancel(ctx))
	}
	r.flow.Log.Info("flow stopped")
	return context.Cause(ctx)
}

// Lead implements coord.Work.
func (r *flowRun) Lead(ctx context.Context) {
	defer parallel.Start(ctx, r.leaderJobs()...)()
	<-ctx.Done()
}

// Assign implements coord.Work.
func (r *flowRun) Assign(_ context.Context, lanes []coord.Lane) {
	names := make([]pump.Name, 0, len(lanes))
	for _, lane := range lanes {
		if target, ok := r.topics.target(lane.Topic); ok {
			names = append(names, pump.Name{Topic: lane.Topic, Target: target, Partition: lane.Partition})
		}
	}
	r.pump.Assign(names)
}
