package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
)

// The names under which problems are reported.
const (
	topicsJob  = "topic creation"
	configsJob = "config sync"
)

// topicSync creates, grows and configures the copies during one term as leader.
type topicSync struct {
	*Catalog
	surveyor *surveyor

	copies     map[string]journal.Copy   // by source topic; nil until the journal is read
	unsaved    map[string]journal.Record // by key
	unwanted   map[string]bool           // no longer copied, though not deleted
	configsDue time.Time
	demands    []journal.Demand   // as of the last review of configs
	refusals   map[string]refusal // by target topic
}

func (c *Catalog) keepTopics(ctx context.Context, mirrors func() []flow.Mirror, changed <-chan struct{}) {
	k := &topicSync{
		Catalog: c, surveyor: newSurveyor(c.flow),
		unsaved: map[string]journal.Record{}, unwanted: map[string]bool{}, refusals: map[string]refusal{},
	}
	defer k.surveyor.close()
	defer c.setBlocked(nil)
	defer c.problems.Forget(topicsJob, configsJob, widthJob)

	pause := retryPause / 4
	wait.Repeat(ctx, changed, func() time.Duration {
		if wanted := mirrors(); wanted != nil && k.pass(ctx, wanted) {
			pause = retryPause / 4
			return min(lookInterval, max(time.Until(k.configsDue), retryPause))
		}
		pause = min(2*pause, lookInterval)
		return pause
	})
}

// pass brings the target in step with mirrors, and reports whether all of them have their copies.
func (k *topicSync) pass(ctx context.Context, mirrors []flow.Mirror) bool {
	target, err := k.look(ctx, mirrors)
	if err != nil {
		k.report(ctx, topicsJob, err)
		return false
	}
	missing, small, blocked := sortOut(mirrors, target)
	missing = k.surveyor.holdBack(ctx, missing, blocked)
	k.create(ctx, missing, target, blocked)
	k.grow(ctx, small, blocked)
	k.setBlocked(blocked)

	k.noteCopies(mirrors, target)
	k.noteWidths(mirrors, target)
	err = k.noteDeletions(ctx, mirrors, target)
	unsaved := k.save(ctx)
	k.report(ctx, topicsJob, cmp.Or(blocked.summary(), unsaved, err))
	if unsaved == nil && k.reviewDue() {
		k.report(ctx, configsJob, k.reviewConfigs(ctx, mirrors, target))
	}
	return len(blocked) == 0
}

// look lists the copies that there are or were.
func (k *topicSync) look(ctx context.Context, mirrors []flow.Mirror) (kafka.Listing, error) {
	if k.copies == nil {
		if err := k.flow.Journal.Sync(ctx); err != nil {
			return kafka.Listing{}, err
		}
		k.copies = map[string]journal.Copy{}
		k.flow.Journal.View(func(state *journal.State) {
			for _, known := range state.Copies() {
				k.copies[known.Topic] = known
			}
		})
	}
	names := make([]string, 0, len(mirrors)+len(k.copies))
	for _, m := range mirrors {
		names = append(names, m.Target)
	}
	for _, known := range k.copies {
		names = append(names, known.Target)
	}
	slices.Sort(names)
	return k.target.ListTopics(ctx, slices.Compact(names))
}

// sortOut finds the copies to create and to grow. None shrinks, so one that several flows write to
// ends up with the largest count.
func sortOut(mirrors []flow.Mirror, target kafka.Listing) (missing, small []flow.Mirror, blocked failures) {
	blocked = failures{}
	for _, m := range mirrors {
		switch existing, exists := target.Topics[m.Target]; {
		case target.Failed[m.Target] != nil:
			blocked[m.Name] = target.Failed[m.Target]
		case !exists:
			missing = append(missing, m)
		case existing.Partitions < m.Partitions:
			small = append(small, m)
		}
	}
	return missing, small, blocked
}

// noteCopies puts copies that kferry did not create on record.
func (k *topicSync) noteCopies(mirrors []flow.Mirror, target kafka.Listing) {
	for _, m := range mirrors {
		existing, exists := target.Topics[m.Target]
		known := k.copies[m.Name]
		switch {
		case !exists:
		case known.Target == m.Target && known.TargetID != existing.ID && known.TargetID.Matches(existing.ID):
			known.TargetID = existing.ID // its brokers were upgraded
			k.note(known)
		case known.Target != m.Target || known.TargetID != existing.ID:
			k.note(journal.Copy{Topic: m.Name, Target: m.Target, TargetID: existing.ID})
			k.configsDue = time.Time{}
		case known.Deleted:
			known.Deleted = false
			k.note(known)
		}
	}
}

// noteDeletions reports each topic that has gone from the source once, and forgets it with its copy.
func (k *topicSync) noteDeletions(ctx context.Context, mirrors []flow.Mirror, target kafka.Listing) error {
	left := maps.Clone(k.copies)
	for _, m := range mirrors {
		delete(left, m.Name)
		delete(k.unwanted, m.Name)
	}
	var unexplained []string
	for name, known := range left {
		if target.Lacks(known.Target) {
			delete(k.copies, name)
			delete(k.unwanted, name)
			for _, record := range []journal.Record{known, journal.Overrides{Topic: name}, journal.Demand{Topic: name}} {
				k.unsaved[record.Key()] = journal.Removal{Record: record}
			}
		} else if !known.Deleted && !k.unwanted[name] {
			unexplained = append(unexplained, name)
		}
	}
	if len(unexplained) == 0 {
		return nil
	}
	source, err := k.source.ListTopics(ctx, unexplained)
	if err != nil {
		return err
	}
	for _, name := range unexplained {
		known := k.copies[name]
		switch {
		case source.Lacks(name):
			k.log.Warn("a topic was deleted on the source; its copy stays", "topic", name, "target_topic", known.Target)
			known.Deleted = true
			k.note(known)
		case source.Failed[name] != nil:
			k.log.Warn("a topic can no longer be seen on the source; its copy stays", "topic", name, "cause", source.Failed[name])
			k.unwanted[name] = true
		default:
			k.unwanted[name] = true
		}
	}
	return nil
}

func (k *topicSync) note(known journal.Copy) {
	k.copies[known.Topic], k.unsaved[known.Key()] = known, known
}

func (k *topicSync) save(ctx context.Context) error {
	err := k.flow.Journal.Append(ctx, slices.Collect(maps.Values(k.unsaved))...)
	if err == nil {
		clear(k.unsaved)
	}
	return err
}
