package status

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/copy/pump"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/kafka/topicid"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	probeTimeout  = 12 * time.Second // longer than a client takes to say why a cluster does not answer
	probesAtOnce  = 256
	retentionLife = time.Minute

	// Only the head of a backlog is read, to count its records and find the first one's timestamp.
	// Beyond it every offset counts as a record.
	headBytes     = 512 << 10
	headsPerRound = 64
)

// laneQuery is what is known of a lane that may be behind.
type laneQuery struct {
	name        pump.Name
	topicID     topicid.ID // zero if it is not known
	offset, end int64      // offset may be unknown
	count       bool       // the lane stands still, so its backlog is worth reading
	held        bool       // a transaction has been in its way for long
	last        *sourceReading
}

// sourceReading is what the source says of a lane. It is never changed once it is handed out.
type sourceReading struct {
	at  int64 // Unix milliseconds
	err error // why the source could not be asked; the rest is then what was known before

	asked      int64 // the question's offset
	topicID    topicid.ID
	from       int64 // where the lane stands; unknown if nobody can tell
	located    bool  // from has been checked against the source
	filter     batch.Filter
	written    int64 // when the journal's point was
	start, end int64 // of what can be read
	watermark  int64 // beyond end while a transaction is open
	retention  retention

	logHead
	held heldRecords
}

// logHead is the beginning of a stretch of the log, as far as it has been read.
type logHead struct {
	counted        int64 // up to here
	records, bytes int64 // that pass the filter in it
	timestamp      int64 // of the first of them
}

// prober asks a source about lanes. Its rounds must not overlap.
type prober struct {
	flow     *flow.Flow
	thorough bool // scan the target for what a lane copied after its last point

	retentions    map[string]retention
	retentionsAge time.Time
}

// knownJournal is a flow's journal, as far as anyone here has been able to read it.
type knownJournal struct {
	*store.Store
	read bool // so a nil Store means that the flow has never run
}

func (j knownJournal) historyOf(name pump.Name) journal.History {
	return j.Current(journal.Lane{Topic: name.Topic, Target: name.Target, Partition: name.Partition})
}

// round is one call of ask.
type round struct {
	*prober
	journal knownJournal
	heads   atomic.Int64
}

func (p *prober) ask(ctx context.Context, known knownJournal, questions []laneQuery) []*sourceReading {
	ctx, cancel := p.flow.From.Logs.Client.WithTimeout(ctx, probeTimeout)
	defer cancel()
	r := round{prober: p, journal: known}
	sightings := make([]*sourceReading, len(questions))
	parallel.Each(questions, probesAtOnce, func(i int, q laneQuery) {
		s := r.recall(q)
		s.at = time.Now().UnixMilli()
		s.err = r.sight(ctx, q, &s)
		sightings[i] = &s
	})
	r.askCoordinators(ctx, sightings)

	var behind []string
	for i, s := range sightings {
		if s.err == nil && s.from < s.watermark {
			behind = append(behind, questions[i].name.Topic)
		}
	}
	p.learnRetentions(ctx, behind)
	for i, s := range sightings {
		if limits, ok := p.retentions[questions[i].name.Topic]; ok {
			s.retention = limits
		}
	}
	return sightings
}

// recall returns what is known of a lane without the source.
func (r *round) recall(q laneQuery) sourceReading {
	if q.last != nil && q.last.asked == q.offset && q.last.from != unknown {
		return *q.last
	}
	s := sourceReading{asked: q.offset, topicID: q.topicID, from: q.offset, end: q.end, filter: r.flow.RecordFilter(q.name.Topic)}
	if history := r.journal.historyOf(q.name); len(history.Chains) > 0 && (q.offset == unknown || q.count) {
		s.filter = history.Chains[len(history.Chains)-1].Filter
		point := history.Chains[history.Current()].Furthest()
		if q.offset == unknown {
			s.topicID, s.from, s.end, s.written = history.Lane.TopicID, point.Source, point.SourceEnd, point.Written
			s.timestamp, s.watermark = point.Timestamp, point.SourceEnd+point.Held
		}
	}
	s.counted = s.from
	return s
}

func (r *round) sight(ctx context.Context, q laneQuery, s *sourceReading) error {
	if s.from == unknown && !r.journal.read {
		return store.ErrNoJournal
	}
	source, err := r.flow.From.Logs.Partition(ctx, q.name.Topic, q.name.Partition)
	if err != nil {
		return err
	}
	// In this order, a record that comes between the two questions does not seem to be held.
	watermark, err := source.End(ctx, batch.Uncommitted)
	end := watermark
	if err == nil && s.filter.Committed {
		end, err = source.End(ctx, batch.Committed)
	}
	if err != nil {
		return err
	}
	start, err := source.Start(ctx)
	if err != nil {
		return err
	}
	s.start, s.end, s.watermark = start, end, max(watermark, end)
	if !s.located || s.topicID != source.TopicID {
		if err := r.locate(ctx, q, source, s); err != nil {
			return err
		}
	}
	if s.start > s.from && s.records > 0 && q.last != nil && s.start > q.last.start {
		s.counted, s.records, s.bytes = s.from, 0, 0 // some of the head is gone
	}
	if q.count && s.start < s.end && r.mayRead(s.logHead, s.end) {
		s.read(ctx, source, s.start, s.end, s.filter, func(batch.Span) {})
	}
	r.sightHeld(ctx, q, source, s)
	return nil
}

// mayRead reports whether a head is to be read on in this round.
func (r *round) mayRead(h logHead, end int64) bool {
	return h.counted < end && h.bytes < headBytes && r.heads.Add(1) <= headsPerRound
}

// locate finds where a lane stands on the source as it is now.
func (r *round) locate(ctx context.Context, q laneQuery, source *logs.Partition, s *sourceReading) (err error) {
	switch {
	case s.from == unknown:
		if s.from, err = source.OffsetOf(ctx, r.flow.Start, s.filter.Isolation()); err != nil {
			s.from = unknown
			return err
		}
	case s.topicID != source.TopicID && s.topicID != topicid.ID{}:
		s.from, s.timestamp = s.start, 0 // the topic was re-created
	case r.thorough && q.offset == unknown && s.from < s.end:
		if offset, err := r.walk(ctx, q.name, source); err == nil {
			s.from = offset
		}
	}
	s.topicID, s.located, s.counted, s.records, s.bytes = source.TopicID, true, s.from, 0, 0
	s.held = heldRecords{}
	return nil
}

// walk finds what a lane copied after its last point, as a worker that took it over would.
func (r *round) walk(ctx context.Context, name pump.Name, source *logs.Partition) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/3)
	defer cancel()
	history := r.journal.historyOf(name)
	if len(history.Chains) == 0 {
		return source.Start(ctx)
	}
	position, err := r.flow.Position(ctx, history)
	if errors.Is(err, flow.ErrCopyDeleted) {
		return source.Start(ctx)
	}
	return position.Place.Offset, err
}

// read counts on from where the last sighting stopped. If it cannot, as under a quota, the offsets count.
func (h *logHead) read(ctx context.Context, source *logs.Partition, start, end int64, filter batch.Filter, visit func(batch.Span)) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/2)
	defer cancel()
	read := 0
	h.counted, _ = source.Spans(ctx, max(h.counted, start), end, filter, func(span batch.Span) bool {
		if read >= headBytes {
			return false
		}
		visit(span)
		read += len(span.Batch)
		if span.Keep {
			if h.records == 0 {
				h.timestamp = max(span.Batch.MaxTimestamp(), 0)
			}
			h.records += min(int64(span.Batch.Count()), span.To-span.From)
			h.bytes += int64(len(span.Batch))
		}
		return true
	})
}

// learnRetentions describes those of the topics that it has not lately. Without the right to, or an
// answer, no deadline is shown.
func (p *prober) learnRetentions(ctx context.Context, topics []string) {
	if time.Since(p.retentionsAge) > retentionLife {
		p.retentions, p.retentionsAge = map[string]retention{}, time.Now()
	}
	slices.Sort(topics)
	topics = slices.DeleteFunc(slices.Compact(topics), func(topic string) bool {
		_, known := p.retentions[topic]
		return known
	})
	query := kafka.ConfigQuery{Topics: topics, Only: []string{"cleanup.policy", "retention.ms", "retention.bytes"}}
	_ = p.flow.From.Admin.DescribeConfigs(ctx, query, func(topic string, configs kafka.Configs, _ error) { p.retentions[topic] = retentionOf(configs.Value) })
}

func retentionOf(value func(name string) string) retention {
	if !strings.Contains(value("cleanup.policy"), "delete") {
		return retention{}
	}
	limit := func(key string) int64 {
		n, err := strconv.ParseInt(value(key), 10, 64)
		if err != nil || n < 0 {
			return 0
		}
		return max(n, 1)
	}
	return retention{limit("retention.ms"), limit("retention.bytes")}
}

// putBy writes down the backlogs that have changed, so that a failover can tell what it strands. A lane that
// stands still writes no points.
func putBy(ctx context.Context, known knownJournal, questions []laneQuery, sightings []*sourceReading) {
	var changed []journal.Record
	known.View(func(state *journal.State) {
		for i, s := range sightings {
			name := questions[i].name
			b := journal.Backlog{
				Topic: name.Topic, Partition: name.Partition, TopicID: s.topicID,
				From: s.from, Counted: s.counted, Records: s.records, End: s.end, Held: s.watermark - s.end,
			}
			if s.err == nil && s.from < s.watermark && b != state.Backlog(journal.Lane{Topic: name.Topic, Partition: name.Partition}) {
				changed = append(changed, b)
			}
		}
	})
	if known.Store != nil {
		_ = known.Append(ctx, changed...) // the next round tries again, and the lanes report a journal that fails
	}
}
