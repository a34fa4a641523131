package status

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/copy/pump"
)

// meter turns the statuses of some lanes into their reports. It allocates next to nothing while they are idle.
// It is not safe for concurrent use.
type meter struct {
	topics   map[string]*topicMeter
	purged   config.Filter
	replicas map[targetPartition]replicaFinding

	throttled bool // the lanes' fetches are

	stuck    map[int64]*problem.Problem // for each producer whose transaction is stuck, that of its first lane
	observed int64                      // Unix milliseconds
	changed  bool
	problems []problem.Problem
	reports  []topicReport
}

type topicMeter struct {
	target   string
	purged   bool         // its source deletes what is not needed, so that is no threat
	lanes    []*laneMeter // by partition; nil where the lane is not here
	latency  spread
	replicas int // the most that any of its target partitions has; 0 if that is not known
	totals   map[int32]Totals
}

// observe takes the present status of every lane. Lanes that are not among them are forgotten.
func (m *meter) observe(now time.Time, lanes iter.Seq[pump.LaneStatus]) {
	millis, seconds := now.UnixMilli(), interval.Seconds()
	if m.observed > 0 && millis > m.observed {
		seconds = secondsBetween(m.observed, millis)
	}
	m.observed = millis
	for _, topic := range m.topics {
		m.changed = m.changed || topic.latency.Count > 0
		topic.latency, topic.replicas = spread{}, 0
	}
	for lane := range lanes {
		topic := m.topic(lane.Lane.Topic, lane.Lane.Target)
		topic.replicas = max(topic.replicas, lane.Replicas)
		partition := lane.Lane.Partition
		if missing := int(partition) + 1 - len(topic.lanes); missing > 0 {
			topic.lanes = append(topic.lanes, make([]*laneMeter, missing)...)
		}
		if topic.lanes[partition] == nil {
			topic.lanes[partition], m.changed = &laneMeter{}, true
		}
		if copied := topic.lanes[partition].observe(millis, seconds, &lane, m.throttled); copied.Records > 0 {
			topic.count(partition, copied, lane.Latency)
			m.changed = true
		}
	}
	for name, topic := range m.topics {
		for i, lane := range topic.lanes {
			if lane != nil && lane.observed != millis {
				topic.lanes[i], m.changed = nil, true
			}
		}
		if topic.totals == nil && !topic.hasLanes() {
			delete(m.topics, name)
		}
	}
}

func (m *meter) topic(name, target string) *topicMeter {
	if m.topics == nil {
		m.topics = map[string]*topicMeter{}
	}
	if m.topics[name] == nil || m.topics[name].target != target {
		m.topics[name] = &topicMeter{target: target, purged: m.purged.Passes(name)}
	}
	return m.topics[name]
}

func (t *topicMeter) hasLanes() bool {
	return slices.ContainsFunc(t.lanes, func(lane *laneMeter) bool { return lane != nil })
}

func (t *topicMeter) count(partition int32, copied Totals, latency pump.Latency) {
	if t.totals == nil {
		t.totals = map[int32]Totals{}
	}
	t.totals[partition] = t.totals[partition].plus(copied)
	t.latency.add(spread{copied.Batches, rounded(copied.LatencyMillis), rounded(latency.Min.Seconds() * 1000), rounded(latency.Max.Seconds() * 1000)})
}

// forget drops the totals of the topics that have no lane here and are no longer copied.
func (m *meter) forget(copied func(topic string) bool) {
	maps.DeleteFunc(m.topics, func(name string, topic *topicMeter) bool { return !topic.hasLanes() && !copied(name) })
}

func (m *meter) lane(topic string, partition int32) *laneMeter {
	if t := m.topics[topic]; t != nil && int(partition) < len(t.lanes) {
		return t.lanes[partition]
	}
	return nil
}

// questions lists the lanes that the source has to be asked about.
func (m *meter) questions(now time.Time) (questions []laneQuery) {
	for name, topic := range m.topics {
		for partition, lane := range topic.lanes {
			if lane != nil && lane.needsSighting(now.UnixMilli()) {
				questions = append(questions, laneQuery{
					name: pump.Name{Topic: name, Target: topic.target, Partition: int32(partition)}, topicID: lane.topicID,
					offset: lane.offset, end: lane.end, count: !lane.flows(), held: lane.hold.isLong(now.UnixMilli()), last: lane.sighting,
				})
			}
		}
	}
	return questions
}

func (m *meter) learn(questions []laneQuery, sightings []*sourceReading) {
	for i, q := range questions {
		if lane := m.lane(q.name.Topic, q.name.Partition); lane != nil && lane.troubled > 0 && lane.topicID == q.topicID {
			lane.sighting = sightings[i]
		}
	}
}

// report returns the lanes' reports and the problems that they refer to. While nothing changes they
// are the same slices.
func (m *meter) report(now time.Time) (reports []topicReport, problems []problem.Problem, changed bool) {
	var list problemList
	m.stuck = nil
	for _, name := range m.namesInOrder() {
		topic := m.topics[name]
		for partition, lane := range topic.lanes {
			if lane == nil {
				continue
			}
			report := lane.measure(now.UnixMilli())
			report.Partition, report.Padding, report.PaddingSeconds = int32(partition), lane.padding.Left, rounded(lane.padding.Seconds)
			if topic.purged {
				report.Deadline = 0
			}
			cause, warning := m.replicas[targetPartition{topic.target, report.Partition}].judge(lane.state, lane.problem)
			stuck, doubt := lane.judgeHold(now.UnixMilli())
			if cause != nil {
				report.State = Blocked
			} else if stuck != nil {
				m.noteStuck(lane, stuck, &report)
			}
			report.Problem, report.Warning = list.number(cmp.Or(cause, stuck)), list.number(cmp.Or(doubt, warning, lane.atLeastOnce))
			m.changed, lane.report = m.changed || report != lane.report, report
		}
	}
	if changed = m.changed || !slices.Equal(list.problems, m.problems); changed {
		m.changed, m.problems, m.reports = false, list.problems, m.collect()
	}
	return m.reports, m.problems, changed
}

// noteStuck has a lane count as blocked once it has copied all that comes before a stuck transaction.
func (m *meter) noteStuck(lane *laneMeter, stuck *problem.Problem, report *laneReport) {
	report.Since = lane.opened()
	if lane.flows() && report.Behind == 0 {
		report.State = Blocked
	}
	if m.stuck == nil {
		m.stuck = map[int64]*problem.Problem{}
	}
	producer := lane.transaction().producer
	m.stuck[producer] = cmp.Or(m.stuck[producer], stuck)
}

func (m *meter) namesInOrder() []string {
	names := slices.AppendSeq(make([]string, 0, len(m.topics)), maps.Keys(m.topics))
	slices.Sort(names)
	return names
}

func (m *meter) collect() (reports []topicReport) {
	for _, name := range m.namesInOrder() {
		topic := m.topics[name]
		report := topicReport{Topic: name, Target: topic.target, Latency: topic.latency, Lanes: make([]laneReport, 0, len(topic.lanes))}
		for _, lane := range topic.lanes {
			if lane != nil {
				report.Lanes = append(report.Lanes, lane.report)
			}
		}
		if len(report.Lanes) > 0 {
			reports = append(reports, report)
		}
	}
	return reports
}

func (m *meter) copied() []Copied {
	var all []Copied
	for name, topic := range m.topics {
		copied := Copied{Topic: name, Partitions: map[int32]Totals{}}
		for partition, lane := range topic.lanes {
			if lane != nil {
				copied.Partitions[int32(partition)] = Totals{}
			}
		}
		maps.Copy(copied.Partitions, topic.totals)
		all = append(all, copied)
	}
	return all
}

// problemList numbers problems from 1. Equal ones share a number.
type problemList struct {
	problems []problem.Problem
	numbers  map[problemKey]int
}

func (l *problemList) number(p *problem.Problem) int {
	if p == nil {
		return 0
	}
	if l.numbers == nil {
		l.numbers = map[problemKey]int{}
	}
	if l.numbers[keyOf(p)] == 0 {
		l.problems = append(l.problems, problem.Problem{Kind: p.Kind, Cause: p.Cause, Remedy: p.Remedy})
		l.numbers[keyOf(p)] = len(l.problems)
	}
	return l.numbers[keyOf(p)]
}
