package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/problem"
	"github.com/kferry/kferry/internal/provenance"
	"github.com/kferry/kferry/internal/scan"
)

// reverseJournals reads the journals of flows that run the other way, which lie on this flow's source.
// A topic that one has copied from the target, and that the target now lacks, was deleted there on
// purpose. Creating it again would make a two-way topic impossible to delete.
type reverseJournals struct {
	flow   config.Flow
	source *scan.Cluster
	target *kafka.Client
	opened *provenance.Journals // only while a topic is missing
}

// holdBack returns those of the missing copies that may be created, and blocks the others.
func (r *reverseJournals) holdBack(ctx context.Context, missing []Mirror, blocked failures) []Mirror {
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
func (r *reverseJournals) mayBeOriginal(m Mirror) bool {
	return r.flow.SourceAlias == "" || m.Target != r.flow.SourceAlias+r.flow.Policy.Separator+m.Name
}

// copies returns what flows have copied from this flow's target to its source, by the name on the target.
func (r *reverseJournals) copies(ctx context.Context) (map[string]journal.Copy, error) {
	if r.opened == nil {
		r.opened = provenance.NewJournals(r.source)
	}
	writers, err := r.opened.Read(ctx, nil, r.flow.Source)
	if err != nil {
		return nil, err
	}
	targetCluster, err := r.target.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	copies := map[string]journal.Copy{}
	for _, w := range writers {
		fromTarget := w.Alias == r.flow.Target
		if w.Err != nil {
			// The user of a one-way flow needs no right to a journal on the source.
			if fromTarget && problem.From(w.Err).Kind != problem.Denied {
				return nil, w.Err
			}
			continue
		}
		w.Store.View(func(state *journal.State) {
			// Ids count for more than aliases: a target that was rebuilt has lost its topics, not deleted them.
			if producers := state.Producers(); len(producers) > 0 {
				fromTarget = producers[len(producers)-1].SourceCluster == targetCluster
			}
			if fromTarget {
				for _, back := range state.Copies() {
					copies[back.Topic] = back
				}
			}
		})
	}
	return copies, nil
}

func (r *reverseJournals) close() {
	if r.opened != nil {
		r.opened.Close()
		r.opened = nil
	}
}
