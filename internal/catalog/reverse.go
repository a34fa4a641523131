package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/scan"
	"github.com/kferry/kferry/internal/store"
)

// reverseJournal reads the journal of the flow that runs the other way, which lies on this flow's source.
// A topic that it has copied from the target, and that the target now lacks, was deleted there on
// purpose. Creating it again would make a two-way topic impossible to delete.
type reverseJournal struct {
	flow   config.Flow
	source *scan.Cluster
	target *kafka.Client
	opened *store.Store // only while a topic is missing
}

// holdBack returns those of the missing copies that may be created, and blocks the others.
func (r *reverseJournal) holdBack(ctx context.Context, missing []Mirror, blocked failures) []Mirror {
	if !slices.ContainsFunc(missing, r.mayBeOriginal) {
		r.close()
		return missing
	}
	copies, err := r.copies(ctx)
	return slices.DeleteFunc(missing, func(m Mirror) bool {
		back := copies[m.Target]
		switch {
		case !r.mayBeOriginal(m):
			return false
		case err != nil:
			blocked[m.Name] = err
		case back.Target == m.Name && back.TargetID == m.ID:
			blocked[m.Name] = &problem.Problem{
				Kind:  problem.Topic,
				Cause: fmt.Sprintf("topic %s was deleted on %s, from where it was copied to %s, so it is not created again", m.Target, r.flow.Target, r.flow.Source),
				Remedy: fmt.Sprintf("delete %s on %s too, or exclude it; to go on copying, create %s on %s yourself",
					m.Name, r.flow.Source, m.Target, r.flow.Target),
			}
		}
		return blocked[m.Name] != nil
	})
}

// mayBeOriginal is false for a name that says it came from the source: no flow copies that one back.
func (r *reverseJournal) mayBeOriginal(m Mirror) bool {
	return r.flow.SourceAlias == "" || m.Target != r.flow.SourceAlias+r.flow.Policy.Separator+m.Name
}

// copies returns what the reverse flow has copied from this flow's target, by the name there.
func (r *reverseJournal) copies(ctx context.Context) (map[string]journal.Copy, error) {
	var err error
	if r.opened == nil {
		r.opened, err = store.Open(ctx, r.source, config.Flow{Source: r.flow.Target}.JournalTopic())
	} else {
		err = r.opened.Sync(ctx)
	}
	if err != nil {
		r.close()
		// The user of a one-way flow needs no right to a journal on the source.
		if errors.Is(err, store.ErrNoJournal) || problem.From(err).Kind == problem.Denied {
			return nil, nil
		}
		return nil, err
	}
	targetCluster, err := r.target.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	copies := map[string]journal.Copy{}
	r.opened.View(func(state *journal.State) {
		if producers := state.Producers(); len(producers) > 0 && producers[len(producers)-1].SourceCluster != targetCluster {
			return // the target has been rebuilt, and has lost its topics rather than deleted them
		}
		for _, back := range state.Copies() {
			copies[back.Topic] = back
		}
	})
	return copies, nil
}

func (r *reverseJournal) close() {
	if r.opened != nil {
		r.opened.Close()
		r.opened = nil
	}
}
