package worker

import (
	"maps"
	"slices"
	"sync"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config/topology"
)

// clusterIDs are the ids of the clusters that have answered, by alias.
type clusterIDs struct {
	mu  sync.Mutex
	ids map[string]string
}

// meet adds some ids, and refuses two aliases for one cluster.
func (c *clusterIDs) meet(ids map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := map[string]string{}
	maps.Copy(all, c.ids)
	maps.Copy(all, ids)
	if p := problem.From(topology.DistinctClusters(all)); p != nil {
		p.Err = errRefused
		return p
	}
	c.ids = all
	return nil
}

// keepThoseOf forgets the aliases that none of some flows has, since they may now stand for other clusters.
func (c *clusterIDs) keepThoseOf(flows []*supervisor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.ids, func(alias, _ string) bool {
		return !slices.ContainsFunc(flows, func(s *supervisor) bool { return s.flow.Source == alias || s.flow.Target == alias })
	})
}
