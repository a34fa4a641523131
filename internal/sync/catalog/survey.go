package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
)

// surveyor gathers the facts that make up pairs: both topics' configs, and what the journals on both clusters
// say of them. It changes nothing. It is not safe for concurrent use, and must be closed.
type surveyor struct {
	flow               *flow.Flow
	rules              configRules
	onSource, onTarget *flow.Neighbours
}

func newSurveyor(f *flow.Flow) *surveyor {
	return &surveyor{flow: f, rules: newConfigRules(f.Flow), onSource: f.Neighbours(f.From.Logs), onTarget: f.Neighbours(f.To.Logs)}
}

func (s *surveyor) close() {
	s.onSource.Close()
	s.onTarget.Close()
}

// survey returns the pairs of those mirrors whose copies are in target, by name, and why it left any of them out.
func (s *surveyor) survey(ctx context.Context, mirrors []flow.Mirror, target kafka.Listing, defaults effectiveConfigs) ([]*pair, failures, error) {
	mirrors = slices.DeleteFunc(slices.Clone(mirrors), func(m flow.Mirror) bool { return target.Topics[m.Target].Name == "" })
	pairs, unread, err := s.readSources(ctx, mirrors, defaults)
	if err != nil {
		return nil, nil, err
	}
	byTarget := map[string]*pair{}
	for _, p := range pairs {
		if unread[p.Name] == nil {
			byTarget[p.Target] = p
		}
	}
	failed, err := describeConfigs(ctx, s.flow.To.Admin, slices.Sorted(maps.Keys(byTarget)), func(name string, configs kafka.Configs) {
		if p := byTarget[name]; p != nil {
			p.exists, p.copy, p.copyID, p.replicas = true, configsOf(configs), target.Topics[name].ID, target.Replicas[name]
		}
	})
	if err != nil {
		return nil, nil, err
	}
	for _, p := range pairs {
		if failed[p.Target] != nil {
			unread[p.Name] = failed[p.Target]
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool { return !p.exists })
	// The journals come last: an override is on record before it is set.
	return pairs, unread, s.place(ctx, pairs)
}

// readSources returns pairs that have only their sources, by name. Of the mirrors it needs only the names. It leaves out
// the topics that the source does not show, and says why it could not read the configs of others.
func (s *surveyor) readSources(ctx context.Context, mirrors []flow.Mirror, defaults effectiveConfigs) ([]*pair, failures, error) {
	byName := map[string]*pair{}
	for _, m := range mirrors {
		byName[m.Name] = &pair{Mirror: m, rules: s.rules, defaults: defaults}
	}
	if len(byName) == 0 {
		return nil, failures{}, nil
	}
	names := slices.Sorted(maps.Keys(byName))
	listed, err := s.flow.From.Admin.ListTopics(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	unread, err := describeConfigs(ctx, s.flow.From.Admin, names, func(name string, configs kafka.Configs) {
		if p := byName[name]; p != nil {
			p.source, p.copied = configsOf(configs), s.rules.copied(configs)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	var pairs []*pair
	for _, name := range names {
		if topic, shown := listed.Topics[name]; shown {
			p := byName[name]
			p.Topic, p.sourceReplicas = topic, listed.Replicas[name]
			pairs = append(pairs, p)
		} else if unread[name] == nil {
			unread[name] = cmp.Or(listed.Failed[name], s.flow.From.Admin.Explain(kerr.UnknownTopicOrPartition, kafka.OnTopic("Describe", name)))
		}
	}
	return pairs, unread, nil
}

// place adds what the journals say.
func (s *surveyor) place(ctx context.Context, pairs []*pair) error {
	all, err := s.readJournals(ctx, slices.ContainsFunc(pairs, func(p *pair) bool { return isShared(s.flow.Flow, p.Mirror) }))
	if err != nil {
		return err
	}
	for _, p := range pairs {
		if known := all.own.copies[p.Name]; p.exists && known.Target == p.Target && known.TargetID.Matches(p.copyID) {
			p.known = known
		}
		if set := all.own.overrides[p.Name]; set.Target == p.Target {
			p.overrides = set
		}
		p.moved = s.flow.LastMove(p.Name)
		p.topicPlace = all.placeOf(s.flow.Flow, p.Mirror)
	}
	return nil
}

// roles returns the role of each mirror's target topic, by source topic.
func (s *surveyor) roles(ctx context.Context, mirrors []flow.Mirror) (map[string]role, error) {
	all, err := s.readJournals(ctx, slices.ContainsFunc(mirrors, func(m flow.Mirror) bool { return isShared(s.flow.Flow, m) }))
	if err != nil {
		return nil, err
	}
	roles := make(map[string]role, len(mirrors))
	for _, m := range mirrors {
		roles[m.Name] = all.placeOf(s.flow.Flow, m).role
	}
	return roles, nil
}

// readJournals reads the flow's journal to its end, and if asked those of the other flows into both clusters.
func (s *surveyor) readJournals(ctx context.Context, others bool) (all journalViews, err error) {
	if err := s.flow.Journal.Sync(ctx); err != nil {
		return all, err
	}
	all.own = store.Get(s.flow.Journal, journalOf)
	if !others {
		return all, nil
	}
	if all.intoSource, err = s.readSourceJournals(ctx); err != nil {
		return all, err
	}
	neighbours, err := s.onTarget.Read(ctx, nil, s.flow.Source)
	for _, n := range neighbours {
		if n.Err != nil {
			all.targetUnread = true
		} else {
			all.intoTarget = append(all.intoTarget, store.Get(n.Journal, journalOf))
		}
	}
	return all, err
}

func (s *surveyor) readSourceJournals(ctx context.Context) (all []journalTopics, err error) {
	neighbours, err := s.onSource.Read(ctx, nil, s.flow.Source)
	if err != nil {
		return nil, err
	}
	for _, n := range neighbours {
		reverse := s.flow.IsReverse(n)
		// The user of a one-way flow needs no right to a journal on the source.
		if n.Err != nil && reverse && !n.Denied() {
			return nil, n.Err
		} else if n.Err == nil {
			read := store.Get(n.Journal, journalOf)
			read.reverse = reverse
			all = append(all, read)
		}
	}
	return all, nil
}

// listCopies asks the target for the mirrors' copies.
func (s *surveyor) listCopies(ctx context.Context, mirrors []flow.Mirror) (kafka.Listing, error) {
	names := make([]string, len(mirrors))
	for i, m := range mirrors {
		names[i] = m.Target
	}
	return s.flow.To.Admin.ListTopics(ctx, names)
}
