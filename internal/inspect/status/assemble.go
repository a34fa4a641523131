package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/record/mm2"
	"github.com/kferry/kferry/internal/sync/groups"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// Lanes chooses the topics whose lanes a view lists. Nil chooses none.
type Lanes func(topic, targetTopic string) bool

// AllLanes lists every lane.
func AllLanes(string, string) bool { return true }

// viewInput is all that a view is made from.
type viewInput struct {
	source, target string
	flags          string // select the flow in a command
	policy         mm2.Policy
	driftsIn       func(*journal.State) []journal.DriftedLane
	now            time.Time

	workers []summary // the live ones, each with its detail
	viewer  *detail   // what the viewer found out itself: the lanes that nobody reports, and its own failures
	blind   bool      // the target cannot be read, so there may be workers that do not show
	mute    int       // members of the flow's group, if none publishes a summary

	losses    []journal.Loss
	repairs   []journal.Repaired
	owed      []journal.Lane // a repair
	drifts    []journal.DriftedLane
	byteLimit int64

	accessGaps, groupGaps []readiness.Finding
	accessKnown           bool

	copiesSchemas  bool
	schemas        *journal.SchemaCounts
	schemaFindings []readiness.Finding
}

func inputOf(f *flow.Flow, viewer *detail) viewInput {
	return viewInput{source: f.Source, target: f.Target, flags: f.Flags(), policy: f.Policy, driftsIn: f.Drifts, copiesSchemas: f.Schemas.Enabled, viewer: viewer}
}

// reportedLane is a lane and who says so.
type reportedLane struct {
	*laneReport
	from   *detail
	worker string
}

type reportedTopic struct {
	name, target string
	latency      spread
	lanes        []reportedLane
}

// topics merges the reports, by name. A lane on its way between workers can be in two of them.
func (e *viewInput) topics() []*reportedTopic {
	byName := map[string]*reportedTopic{}
	add := func(from *detail, worker string) {
		for _, report := range from.Topics {
			topic := byName[report.Topic]
			if topic == nil {
				topic = &reportedTopic{name: report.Topic, target: report.Target}
				byName[report.Topic] = topic
			}
			topic.latency.add(report.Latency)
			for i := range report.Lanes {
				topic.lanes = append(topic.lanes, reportedLane{&report.Lanes[i], from, worker})
			}
		}
	}
	for _, worker := range e.workers {
		add(worker.Detail, worker.Worker.ID)
	}
	add(e.viewer, "")

	topics := slices.SortedFunc(maps.Values(byName), func(a, b *reportedTopic) int { return strings.Compare(a.name, b.name) })
	for _, topic := range topics {
		slices.SortStableFunc(topic.lanes, func(a, b reportedLane) int {
			return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(b.Offset, a.Offset))
		})
		topic.lanes = slices.CompactFunc(topic.lanes, func(a, b reportedLane) bool { return a.Partition == b.Partition })
	}
	return topics
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// assemble makes the view of a flow.
func (e *viewInput) assemble(listed Lanes) Flow {
	groups := e.groups()
	flow := Flow{
		Overview: Overview{Source: e.source, Target: e.target, ByteLimit: e.byteLimit, Schemas: e.schemas, Workers: []Worker{}},
		Topics:   []Topic{},
		Groups:   []Group{},
		Gaps:     gapsOf(e.losses),
		Events:   withRepairs(eventsOf(e.losses), e.repairs),
	}
	flow.CheckpointAgeSeconds = groups.checkpointAge(e.now)

	lost := map[string]int64{}
	for _, gap := range flow.Gaps {
		lost[gap.Topic] += gap.Records()
		flow.LostRecords += gap.Records()
	}

	var problems, warnings findings
	var latency spread
	total := laneTotals{states: map[State]int{}}
	for _, reported := range e.topics() {
		topic := reported.view(e.now, listed != nil && listed(reported.name, reported.target))
		topic.LostRecords = lost[reported.name]
		flow.Topics = append(flow.Topics, topic)
		latency.add(reported.latency)
		for _, lane := range reported.lanes {
			total.add(*lane.laneReport)
			problems.addLane(lane.from.problemAt(lane.Problem), reported.name, timeOf(lane.Since))
			warnings.addLane(lane.from.problemAt(lane.Warning), reported.name, time.Time{})
		}
	}
	slices.SortStableFunc(flow.Topics, func(a, b Topic) int { return falseFirst(b.State.NeedsAttention(), a.State.NeedsAttention()) })

	for _, worker := range e.workers {
		flow.Workers = append(flow.Workers, worker.Worker)
		problems.addJobs(worker.Detail.Jobs)
		warnings.addAll(worker.Detail.Warnings)
	}
	slices.SortFunc(flow.Workers, func(a, b Worker) int { return cmp.Or(strings.Compare(a.Host, b.Host), strings.Compare(a.ID, b.ID)) })
	problems.addJobs(e.viewer.Jobs)
	warnings.addAll(e.viewer.Warnings)
	e.judgeWorkers(&problems, &warnings, total.states[Stopped])
	judgeRepairs(&problems, &flow, e.owed)
	e.judgeDrifts(&problems, &warnings, flow.Topics)
	for _, warning := range groups.Warnings {
		cause, remedy, _ := strings.Cut(warning, "; ")
		warnings.add(&problem.Problem{Kind: problem.Other, Cause: cause, Remedy: remedy})
	}

	flow.Problems, flow.Warnings = problems.list(), warnings.list()
	flow.TopicCount, flow.LaneStates, flow.LatencyMillis = len(flow.Topics), total.states, latency.mean()
	state := e.flowState(&total, len(flow.Problems) > 0)
	total.unsure = total.unsure || len(total.states) == 0 && state.NeedsAttention()
	flow.Progress = total.progress(state, e.now)
	flow.Healthy = len(flow.Problems) == 0 && !state.NeedsAttention()
	e.judgeMove(&flow, groups)
	return flow
}

func (e *viewInput) flowState(total *laneTotals, troubled bool) State {
	joined := slices.ContainsFunc(e.workers, func(s summary) bool { return s.Worker.Joined })
	switch {
	case len(e.workers) == 0 && !e.blind:
		return Stopped
	case troubled && (len(total.states) == 0 || !joined):
		return Blocked
	case len(total.states) == 0 && !joined:
		return Starting
	}
	return total.state()
}

func (t *reportedTopic) view(now time.Time, withLanes bool) Topic {
	topic := Topic{Topic: t.name, TargetTopic: t.target, Partitions: len(t.lanes), LatencyMillis: t.latency.mean()}
	total := laneTotals{states: map[State]int{}}
	for _, lane := range t.lanes {
		total.add(*lane.laneReport)
		if withLanes {
			topic.Lanes = append(topic.Lanes, lane.view(now))
		}
	}
	topic.Progress, topic.LaneStates = total.progress(total.state(), now), total.states
	return topic
}

func (l reportedLane) view(now time.Time) Lane {
	var alone laneTotals
	alone.add(*l.laneReport)
	lane := Lane{
		Partition: l.Partition, Progress: alone.progress(l.state(), now), Worker: l.worker, Since: timeOf(l.Since),
		Problem: l.from.problemAt(l.Problem), Warning: l.from.problemAt(l.Warning),
	}
	if l.Offset >= 0 {
		lane.Offset, lane.EndOffset = new(l.Offset), new(l.Offset+l.Behind)
	}
	return lane
}

// judgeWorkers adds what is wrong with the workers as a whole.
func (e *viewInput) judgeWorkers(problems, warnings *findings, stoppedLanes int) {
	switch {
	case len(e.workers) == 0 && e.mute > 0:
		problems.add(&problem.Problem{
			Kind: problem.NoWorker, Cause: "the flow's group has members, but no worker reports",
			Remedy: "if this lasts longer than the session timeout, read the workers' logs or their own dashboards: they cannot write their summaries",
		})
	case len(e.workers) == 0 && !e.blind:
		problems.add(&problem.Problem{Kind: problem.NoWorker, Cause: "no worker is running this flow", Remedy: "start 'kferry run' with the flow's file"})
	case stoppedLanes > 0 && len(problems.found) == 0:
		problems.add(&problem.Problem{
			Kind: problem.NoWorker, Cause: "some lanes have no worker",
			Remedy: "if this lasts longer than the session timeout, check that every worker has this file, and read their logs",
		}).Lanes = stoppedLanes
	}
	warnings.add(configMismatch(e.workers))
	for _, s := range e.workers {
		warnings.add(changedFile(s.Worker))
	}
	if slices.ContainsFunc(e.workers, func(s summary) bool { return s.Detail.Cut }) {
		warnings.add(&problem.Problem{
			Kind: problem.Other, Cause: "a worker has more to report than its summary holds, so some calm lanes or groups are not shown",
			Remedy: "start more workers, or read that worker's own API",
		})
	}
}

func changedFile(w Worker) *problem.Problem {
	switch {
	case !w.Changed:
		return nil
	case w.Refusal != "":
		return &problem.Problem{Kind: problem.Config, Cause: "the worker on " + w.Host + " has refused its changed file: " + w.Refusal, Remedy: "correct the file; the worker would not start with it"}
	}
	return &problem.Problem{Kind: problem.Config, Cause: "the file of the worker on " + w.Host + " has changed since it was read", Remedy: "send that worker SIGHUP to apply it"}
}

func configMismatch(workers []summary) *problem.Problem {
	hosts := map[string][]string{}
	for _, s := range workers {
		hosts[s.Worker.ConfigHash] = append(hosts[s.Worker.ConfigHash], s.Worker.Host)
	}
	if len(hosts) < 2 {
		return nil
	}
	var camps []string
	for _, hash := range slices.Sorted(maps.Keys(hosts)) {
		slices.Sort(hosts[hash])
		camps = append(camps, hash+" on "+strings.Join(slices.Compact(hosts[hash]), ", "))
	}
	return &problem.Problem{
		Kind:   problem.Config,
		Cause:  "the workers' settings differ: " + strings.Join(camps, "; "),
		Remedy: "the newest file is followed; give it to the outdated workers, and send them SIGHUP",
	}
}

func (e *viewInput) addJournal(state *journal.State) {
	e.drifts = e.driftsIn(state)
	e.now, e.losses, e.byteLimit = time.Now(), state.Losses(), state.Controls().BytesPerSecond
	e.repairs, e.owed = journal.All[journal.Repaired](state), state.OwedRepairs()
	e.accessGaps, e.accessKnown = groups.RecallGaps(state, journal.AccessGaps)
	e.groupGaps, _ = groups.RecallGaps(state, journal.GroupGaps)
	if e.copiesSchemas {
		e.schemaFindings = schemas.Recall(state)
		if counts, ok := state.SchemaCounts(); ok {
			e.schemas = &counts
		}
	}
}
