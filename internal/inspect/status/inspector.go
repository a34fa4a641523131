package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/groups"
)

const workersPoll = 100 * time.Millisecond

// Inspector looks at flows from outside. It writes nothing, and needs no worker and no source.
type Inspector struct{ flows []*inspection }

type inspection struct {
	flow    *flow.Flow
	workers *workersTopic
	prober  prober
	orphans meter
}

// NewInspector connects the flows, which are the caller's to close. It does not touch the network.
func NewInspector(flows []*flow.Flow) (*Inspector, error) {
	inspector := &Inspector{}
	for _, f := range flows {
		if err := f.Connect(flow.OnSource | flow.OnTarget); err != nil {
			return nil, err
		}
		inspector.flows = append(inspector.flows, &inspection{flow: f, workers: newWorkersTopic(f), prober: prober{flow: f, thorough: true}})
	}
	return inspector, nil
}

// Report looks at all flows at once. Whatever it cannot reach is among a flow's problems. Calls must
// not overlap.
func (i *Inspector) Report(ctx context.Context) Report {
	report := Report{Flows: make([]Flow, len(i.flows))}
	parallel.Each(i.flows, len(i.flows), func(n int, in *inspection) { report.Flows[n] = in.lookUnlessStarved(ctx) })
	report.Time = time.Now().UTC()
	return report
}

func (in *inspection) look(ctx context.Context) Flow {
	e := inputOf(in.flow, &detail{Jobs: map[string]problem.Problem{}})
	var listed kafka.Listing
	var sourceErr, journalErr, workersErr error
	var reads sync.WaitGroup
	reads.Go(func() { listed, sourceErr = in.flow.From.Admin.ListTopics(ctx, nil) })
	reads.Go(func() { e.workers, workersErr = in.hearWorkers(ctx) })
	reads.Go(func() { journalErr = in.flow.ReadJournal(ctx) })
	reads.Wait()

	topics, known := listed.Sorted(), knownJournal{in.flow.Journal, in.flow.Journal != nil || journalErr == nil}
	if sourceErr != nil {
		topics = in.flow.KnownTopics()
	}
	wanted, namesErr := in.flow.Route(topics)
	joined := slices.ContainsFunc(e.workers, func(s summary) bool { return s.Worker.Joined })
	if joined {
		namesErr = nil // the workers' file counts, and they say what is wrong with it
	}
	for job, err := range map[string]error{"topic discovery": sourceErr, "journal": journalErr, summariesJob: workersErr, "topic names": namesErr} {
		if err != nil {
			e.viewer.Jobs[job] = *problem.From(err)
		}
	}

	e.blind = workersErr != nil
	if len(e.workers) == 0 && !e.blind && (in.flow.Journal != nil || journalErr != nil) {
		e.mute = in.countMembers(ctx)
	}
	if in.flow.Journal != nil && in.flow.EmitCheckpoints.Enabled && !slices.ContainsFunc(e.workers, leadsGroups) {
		snapshot, err := groups.Stored(ctx, in.flow)
		e.viewer.Groups = reportGroups(snapshot)
		if err != nil {
			e.viewer.Jobs["checkpoints"] = *problem.From(err)
		}
	}
	orphans := orphansOf(wanted, e.workers)
	overdue := !joined || slices.ContainsFunc(e.workers, func(s summary) bool { return s.Unowned > 0 })
	in.measure(ctx, known, orphans, overdue, sourceErr, e.viewer)

	e.viewer.Warnings = quotasOf(in.flow)
	in.flow.Journal.View(e.addJournal)
	return e.assemble(AllLanes)
}

// hearWorkers waits for each worker's next summary. That tells the live from the dead without a clock,
// and means that nothing in the answer is older than the question.
func (in *inspection) hearWorkers(ctx context.Context) ([]summary, error) {
	var since time.Time
	for {
		err := in.workers.catchUp(ctx, "")
		if since.IsZero() {
			since = time.Now()
		}
		if err != nil {
			return nil, err
		}
		if !in.workers.awaited(since) || in.workers.asOf.Sub(since) > silence {
			in.workers.dropSilent(since)
			return in.workers.live(since)
		}
		if !wait.For(ctx, workersPoll) {
			return nil, ctx.Err()
		}
	}
}

// countMembers returns 0 if it cannot tell.
func (in *inspection) countMembers(ctx context.Context) int {
	ctx, cancel := in.flow.To.Admin.WithTimeout(ctx, patience)
	defer cancel()
	members, _ := in.flow.WorkersOf(ctx, in.flow.Source)
	return members
}

// measure reports on the lanes that no worker does.
func (in *inspection) measure(ctx context.Context, known knownJournal, orphans []pump.Name, overdue bool, sourceErr error, into *detail) {
	now := time.Now()
	in.orphans.purged = in.flow.Purged
	in.orphans.observe(now, statusesOf(orphans, in.flow.Journal.Controls(), func(pump.Name) bool { return overdue }))
	var checks sync.WaitGroup
	topics, _ := in.orphans.replicaQuestions()
	checks.Go(func() { in.orphans.replicas = checkReplicas(ctx, in.flow.To.Admin, topics) })

	probing, cancel := context.WithCancel(ctx)
	defer cancel()
	if sourceErr != nil {
		cancel() // the journal alone has to do
	}
	questions := in.orphans.questions(now)
	sightings := in.prober.ask(probing, known, questions)
	checks.Wait()
	in.orphans.learn(questions, sightings)
	into.Topics, into.Problems, _ = in.orphans.report(time.Now())
}
