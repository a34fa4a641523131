package status

import (
	"context"
	"crypto/rand"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/version"
	"github.com/kferry/kferry/internal/copy/coord"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Settings are what a Monitor works with.
type Settings struct {
	Flow     *flow.Flow // with all its clients. Its journal is not used
	Worker   Worker     // from Identify
	Problems *problem.Log
	// Running returns nil while the flow cannot start.
	Running func() *Running
	File    func() *FileState // may be nil
}

// Running is a flow that has started, at one moment.
type Running struct {
	Pump    *pump.Pump
	Journal *store.Store
	Member  coord.State
	Topics  []flow.Mirror     // nil until the source has been listed
	Groups  *groups.Snapshot  // nil but on the leader
	Copies  []readiness.Topic // what the leader has found on the target that stands against a move
}

// Identify names this process as a worker.
func Identify() Worker {
	host, err := os.Hostname()
	if err != nil {
		host = "unknown"
	}
	return Worker{ID: host + "-" + strings.ToLower(rand.Text()[:6]), Host: host, Version: version.String(), Started: timeOf(time.Now().UnixMilli())}
}

// Monitor is a worker's view of one flow. Its loop measures once a second and never waits for a
// cluster; pollers do that beside it (pollers.go). Its other methods answer from memory.
type Monitor struct {
	settings Settings

	// Only the loop touches these.
	statuses  []pump.LaneStatus
	orphaned  map[pump.Name]time.Time // since when
	topics    []*reportedTopic
	lastParts []*detail // that topics and the orphans were made from
	wanted    []flow.Mirror
	snapshot  *groups.Snapshot

	mu           sync.Mutex
	own, orphans meter
	journal      knownJournal // the running flow's, or else the spare
	spare        knownJournal
	spareTopics  []flow.Mirror
	peers        []summary
	peersRead    time.Time
	self         summary
	alone        bool // it is the group's only member, so there is nobody to read
	input        viewInput
	names        []Names
	history      history
}

// NewMonitor returns a Monitor, which shows its flow as starting until it runs.
func NewMonitor(settings Settings) *Monitor {
	settings.Worker.ConfigHash = settings.Flow.Hash()
	m := &Monitor{settings: settings, self: summary{Version: summaryVersion, Worker: settings.Worker, Detail: &detail{}}}
	m.input = inputOf(settings.Flow, &detail{})
	m.input.workers = []summary{m.self}
	m.own.purged, m.orphans.purged = settings.Flow.Purged, settings.Flow.Purged
	return m
}

// Run follows the flow until ctx ends, and then tells the others that this worker has gone.
func (m *Monitor) Run(ctx context.Context) {
	pollers := startPollers(ctx, m)
	defer pollers.finish()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		now, running := time.Now(), m.settings.Running()
		if m.observe(now, running) {
			pollers.probe()
		}
		m.conclude(now, running)
		pollers.kick(running != nil)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// observe takes the lanes' statuses, and reports whether the source has to be asked about any.
func (m *Monitor) observe(now time.Time, running *Running) bool {
	m.statuses = m.statuses[:0]
	if running != nil {
		m.statuses = running.Pump.AppendLanes(m.statuses)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.journal = m.spare
	if running != nil {
		m.journal = knownJournal{running.Journal, true}
	}
	m.own.throttled = running != nil && m.settings.Flow.From.Logs.Client.ReadsAreThrottled()
	m.own.observe(now, slices.Values(m.statuses))
	return len(m.orphaned) > 0 || len(m.own.questions(now)) > 0
}

// conclude makes this worker's summary, and from it and the others' the input of views and the history.
func (m *Monitor) conclude(now time.Time, running *Running) {
	jobs, warnings := m.settings.Problems.Current(), fewOfEachKind(append(quotasOf(m.settings.Flow), m.settings.Problems.Warnings()...))
	addStarved(m.settings.Flow, jobs)
	slowReads := running != nil && m.settings.Flow.To.Logs.Client.ReadsAreThrottled()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.summarize(now, running, jobs, warnings)

	e := &m.input
	e.workers, e.blind = []summary{m.self}, !m.alone && !slowReads && now.Sub(m.peersRead) > silence
	if !m.alone && !e.blind {
		e.workers = append(e.workers, m.peers...)
	}
	wanted := m.spareTopics
	if running != nil {
		wanted = running.Topics
	}
	if wanted == nil {
		wanted = m.wanted
	}

	parts := make([]*detail, len(e.workers))
	for i, worker := range e.workers {
		parts[i] = worker.Detail
	}
	if len(m.orphaned) > 0 || !slices.Equal(parts, m.lastParts) || !slices.Equal(wanted, m.wanted) {
		unheard := e.blind || slowReads && len(e.workers) < running.Member.Members
		hidden := unheard && running != nil && running.Member.Members > 1 && running.Member.MemberID != ""
		m.adopt(now, wanted, hidden)
		m.lastParts, m.topics = parts, e.topics()
		m.rename(wanted)
	}
	m.history.record(now, m.topics, e.groups().Latency)
}

func (m *Monitor) summarize(now time.Time, running *Running, jobs map[string]problem.Problem, warnings []problem.Problem) {
	next := detail{Jobs: jobs, Warnings: warnings, Groups: m.self.Detail.Groups}
	var snapshot *groups.Snapshot
	var changed bool
	wasStuck := m.own.stuck
	next.Topics, next.Problems, changed = m.own.report(now)
	m.logTransactions(wasStuck)

	self := &m.self.Worker
	self.Joined, self.Leader, self.Outdated, m.alone = false, false, false, false
	if m.settings.File != nil {
		self.FileState = *m.settings.File()
	}
	if running != nil {
		member := running.Member
		self.Joined, self.Leader, self.Outdated = member.MemberID != "", member.Leader, member.Outdated
		m.alone, snapshot = self.Joined && member.Members == 1, running.Groups
		if member.Leader {
			next.Copies = running.Copies
		}
	}
	if snapshot != m.snapshot {
		m.snapshot, next.Groups = snapshot, reportGroups(snapshot)
		changed = changed || !reflect.DeepEqual(next.Groups, m.self.Detail.Groups)
	}
	changed = changed || !reflect.DeepEqual(next.Copies, m.self.Detail.Copies)
	if !changed && sameJobs(jobs, m.self.Detail.Jobs) && sameWarnings(warnings, m.self.Detail.Warnings) {
		return
	}
	var total laneTotals
	for _, topic := range next.Topics {
		for _, lane := range topic.Lanes {
			total.add(lane)
		}
	}
	self.Lanes, self.RecordRate, self.ByteRate = len(m.statuses), rounded(total.recordRate), rounded(total.byteRate)
	m.self.Detail = &next
}

// logTransactions says once that a transaction is stuck, however many lanes it holds up.
func (m *Monitor) logTransactions(before map[int64]*problem.Problem) {
	for producer, p := range m.own.stuck {
		if before[producer] == nil {
			m.settings.Flow.Log.Warn("a transaction holds up the copy", "kind", p.Kind, "cause", p.Cause, "remedy", p.Remedy)
		}
	}
}

// adopt measures the wanted lanes that no worker reports, unless they may be those of hidden workers.
func (m *Monitor) adopt(now time.Time, wanted []flow.Mirror, hidden bool) {
	var orphans []pump.Name
	if !hidden {
		orphans = orphansOf(wanted, m.input.workers)
	}
	// A takeover needs a session timeout, and nothing is wrong until that has passed.
	grace := m.settings.Flow.SessionTimeout + patience
	before := m.orphaned
	m.orphaned, m.self.Unowned = make(map[pump.Name]time.Time, len(orphans)), 0
	for _, name := range orphans {
		m.orphaned[name] = before[name]
		if before[name].IsZero() {
			m.orphaned[name] = now
		} else if now.Sub(before[name]) > grace {
			m.self.Unowned++
		}
	}
	troubled := !m.self.Worker.Joined && len(m.self.Detail.Jobs) > 0
	overdue := func(name pump.Name) bool { return troubled || now.Sub(m.orphaned[name]) > grace }
	m.orphans.observe(now, statusesOf(orphans, m.journal.Controls(), overdue))
	viewer := &detail{}
	viewer.Topics, viewer.Problems, _ = m.orphans.report(now)
	m.input.viewer = viewer
}

// rename notes which topics are copied now, and drops what is kept of the others.
func (m *Monitor) rename(wanted []flow.Mirror) {
	m.names = make([]Names, len(m.topics))
	for i, topic := range m.topics {
		m.names[i] = Names{topic.name, topic.target}
	}
	m.wanted = wanted
	m.own.forget(func(topic string) bool {
		_, found := slices.BinarySearchFunc(m.names, topic, func(n Names, name string) int { return strings.Compare(n.Topic, name) })
		return found
	})
}

// Clusters returns the flow's aliases.
func (m *Monitor) Clusters() (source, target string) {
	return m.settings.Flow.Source, m.settings.Flow.Target
}

// View returns the whole flow as of the last second.
func (m *Monitor) View(lanes Lanes) Flow {
	m.mu.Lock()
	e, known := m.input, m.journal
	m.mu.Unlock()
	known.View(e.addJournal)
	return e.assemble(lanes)
}

// Track returns the history of a source topic, or of the flow if topic is empty.
func (m *Monitor) Track(topic string, query Query) Track {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.history.track(topic, query)
}

// Topics returns the topics that are copied now, by name. The caller must not change them.
func (m *Monitor) Topics() []Names {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.names
}

// Copied returns what this worker has copied.
func (m *Monitor) Copied() []Copied {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.own.copied()
}

// Ready reports whether this worker is a member of the flow's group.
func (m *Monitor) Ready() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.self.Worker.Joined
}
