package flow

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
)

// Neighbour is a flow into some cluster, as its journal there shows it. It need not be in this file, or still run.
type Neighbour struct {
	Alias    string       // of its source, in its own file
	Settings *config.Flow // nil if this file does not have it
	Journal  *store.Store // nil if that has never been read
	Err      error        // why the journal could not be read to its end just now
	Meta     *Meta        // set by ReadAnnounced, if srm-meta.internal has the flow
}

// SourceID returns the id of the flow's source, given that of the cluster on which its journal is. It is
// empty if the journal does not tell, or was restored from another cluster.
func (n Neighbour) SourceID(cluster string) string {
	ids := store.Get(n.Journal, (*journal.State).Clusters)
	if ids.TargetCluster != "" && ids.TargetCluster != cluster {
		return ""
	}
	return ids.SourceCluster
}

// Producers returns the ids with which the flow has written to a cluster. Those in a journal that was
// restored from another cluster are other people's here.
func (n Neighbour) Producers(cluster string) (ids []int64) {
	for _, producer := range store.Get(n.Journal, (*journal.State).Producers) {
		if producer.TargetCluster == cluster {
			ids = append(ids, producer.ID)
		}
	}
	return ids
}

// Denied reports whether this flow may not read the other's journal.
func (n Neighbour) Denied() bool { return problem.Is(n.Err, problem.Denied) }

// Neighbours finds and follows the journals on a cluster. It is not safe for concurrent use, though what it
// returns is.
type Neighbours struct {
	cluster *logs.Cluster
	file    *config.File
	open    map[string]*store.Store // by source alias
	meta    *MetaReader
}

// Neighbours returns the flows into a cluster that the file knows. They must be closed before the cluster.
func (f *Flow) Neighbours(cluster *logs.Cluster) *Neighbours {
	return &Neighbours{cluster: cluster, file: f.File, open: map[string]*store.Store{}, meta: NewMetaReader(cluster)}
}

// Close lets go of the journals. They are opened again by the next Read.
func (n *Neighbours) Close() {
	for _, s := range n.open {
		s.Close()
	}
	clear(n.open)
}

// Read finds the journals and reads each to its end. Kafka hides the topics that a client may not
// describe, so the journals of the expected source aliases are asked for by name. Those of the ignored
// aliases are left alone.
func (n *Neighbours) Read(ctx context.Context, expected []string, ignored ...string) ([]Neighbour, error) {
	listed, err := n.cluster.Client.ListTopics(ctx, nil)
	if err != nil {
		return nil, err
	}
	return n.read(ctx, listed, expected, ignored), nil
}

// ReadAnnounced is Read that also goes by srm-meta.internal, where it may. So it finds flows whose
// journals are hidden, and those whose journals were deleted, which have neither a journal nor an error.
func (n *Neighbours) ReadAnnounced(ctx context.Context, clusterID string, expected []string, ignored ...string) ([]Neighbour, error) {
	listed, err := n.cluster.Client.ListTopics(ctx, nil)
	if err != nil {
		return nil, err
	}
	var metas []Meta
	if !listed.Lacks(config.MetaTopic) {
		metas, _, err = n.meta.Read(ctx)
	}
	if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, err
	}
	metas = slices.DeleteFunc(metas, func(m Meta) bool { return m.TargetCluster != clusterID || slices.Contains(ignored, m.Source) })
	expected = slices.Clone(expected)
	for _, meta := range metas {
		expected = append(expected, meta.Source)
	}
	found := n.read(ctx, listed, expected, ignored)
	for _, meta := range metas {
		at := slices.IndexFunc(found, func(other Neighbour) bool { return other.Alias == meta.Source })
		if at < 0 {
			at, found = len(found), append(found, n.named(meta.Source))
		}
		// A flow whose target has had another alias has several records.
		if other := found[at].Meta; other != nil {
			meta.Topics, meta.Producers = slices.Concat(meta.Topics, other.Topics), slices.Concat(meta.Producers, other.Producers)
		}
		found[at].Meta = &meta
	}
	return found, nil
}

func (n *Neighbours) read(ctx context.Context, listed kafka.Listing, expected, ignored []string) []Neighbour {
	aliases := slices.AppendSeq(slices.Clone(expected), maps.Keys(n.open))
	for _, topic := range listed.Names() {
		if alias, ok := config.JournalSource(topic); ok {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	aliases = slices.DeleteFunc(slices.Compact(aliases), func(alias string) bool { return slices.Contains(ignored, alias) })

	found := make([]Neighbour, len(aliases))
	parallel.Each(aliases, len(aliases), func(i int, alias string) {
		found[i] = n.named(alias)
		found[i].Journal, found[i].Err = n.open[alias].Refreshed(ctx, n.cluster, JournalOf(alias))
	})
	clear(n.open)
	for _, other := range found {
		if other.Journal != nil {
			n.open[other.Alias] = other.Journal
		}
	}
	return slices.DeleteFunc(found, func(other Neighbour) bool { return errors.Is(other.Err, store.ErrNoJournal) })
}

func (n *Neighbours) named(alias string) Neighbour {
	flows := n.file.InForce().AllFlows
	for i, settings := range flows {
		if settings.Source == alias && settings.Target == n.cluster.Client.Alias {
			return Neighbour{Alias: alias, Settings: &flows[i]}
		}
	}
	return Neighbour{Alias: alias}
}

// JournalOf returns the name of the journal of a flow that gives its source some alias.
func JournalOf(alias string) string { return (&config.Flow{Source: alias}).JournalTopic() }

// WorkersOf returns how many workers the flow into the target has that gives its source some alias.
func (f *Flow) WorkersOf(ctx context.Context, alias string) (int, error) {
	return f.To.Admin.CountMembers(ctx, (&config.Flow{Source: alias}).WorkerGroup())
}

// IsReverse reports whether a flow into the source comes from the target. Ids count for more than aliases,
// since a target that was rebuilt is not where the topics came from. The flow must have been identified.
func (f *Flow) IsReverse(n Neighbour) bool {
	if id := n.SourceID(f.Clusters.SourceCluster); id != "" {
		return id == f.Clusters.TargetCluster
	}
	return n.Alias == f.Target
}
