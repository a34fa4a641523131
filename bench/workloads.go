package main

import (
	"time"

	"github.com/kferry/kferry/test/harness"
)

type workload struct {
	name string
	run  func(harness.T, *rig) []row
}

// workloads lists them in the order of running. Those that share a backlog stand together, and wide
// comes last because its partitions burden the brokers.
func workloads() []workload {
	const far, month = harness.Relayed, 30 * 24 * time.Hour
	lz4, compacted := usualShape(), shape{codec: "lz4", batch: 200, compacted: true}
	plain := catchUp{name: "lz4", shape: lz4, speed: goal{5, 8}, cpu: goal{25, 50}}
	farTarget := catchUp{name: "far-target", shape: lz4, target: far, speed: goal{6.5, 9}, cpu: goal{30, 50}}
	var all []workload
	for _, c := range []catchUp{
		plain,
		{name: "identical-lz4", shape: lz4, identical: true, of: &plain, share: goal{must: 0.9}},
		{name: "schemas-lz4", shape: lz4, schemas: true, of: &plain, share: goal{must: 0.9}},
		{name: "transformed", shape: lz4, transformed: true, of: &plain},
		{name: "far-source", shape: lz4, source: far, speed: goal{5, 7}, cpu: goal{25, 40}},
		farTarget,
		{name: "tls", shape: lz4, source: secure, target: secure},
		{name: "zstd", shape: shape{codec: "zstd", batch: 200}, speed: goal{5, 8}, cpu: goal{25, 50}},
		{name: "small", shape: shape{codec: "lz4", batch: 10}, speed: goal{3, 6}, cpu: goal{5, 10}},
		{name: "single", shape: shape{codec: "none", batch: 1}, speed: goal{4.5, 6}, cpu: goal{12, 15}},
		{name: "transactional", shape: shape{codec: "lz4", batch: 200, transactional: true}},
		{name: "identical-transactional", shape: shape{codec: "lz4", batch: 200, transactional: true}, identical: true, speed: goal{must: 2}},
		{name: "compacted", shape: compacted, speed: goal{3.5, 5}, cpu: goal{5, 8}},
		{name: "compacted-far-12", shape: compacted, target: far, of: &farTarget, share: goal{0.5, 0.8}},
		{name: "compacted-far", shape: shape{codec: "lz4", batch: 200, compacted: true, single: true}, target: far, speed: goal{1.5, 3}},
		{name: "history-far-12", shape: shape{codec: "lz4", batch: 200, age: month}, target: far, of: &farTarget, share: goal{0.7, 1}},
		{name: "history-far", shape: shape{codec: "lz4", batch: 200, age: month, single: true}, target: far, speed: goal{1.5, 3}},
	} {
		if all = append(all, workload{c.name, c.run}); c.schemas {
			all[len(all)-1].run = withSchemas(c.run)
		}
	}
	return append(all, workload{"identical-start", startOffset}, workload{"caught-up", caughtUp}, workload{"replicated", withReplicas(caughtUp)},
		workload{"schemas-caught-up", withSchemas(caughtUp)}, workload{"schemas-many", manySchemas},
		workload{"stalls", stalls}, workload{"rough-stalls", withReplicas(roughStalls)},
		workload{"reactions", reactions}, workload{"frozen", frozen}, workload{"fairness", fairness},
		workload{"large", large}, workload{"new-producers", newProducers}, workload{"priority", priority}, workload{"deletions", deletions},
		workload{"scale", scale}, workload{"history", history}, workload{"wide", wide})
}

// withReplicas runs a workload against a target of two brokers, where each write waits for a follower.
func withReplicas(run func(harness.T, *rig) []row) func(harness.T, *rig) []row {
	return func(t harness.T, r *rig) (rows []row) {
		harness.Check(t, harness.Scoped(func(t harness.T) {
			replicated := *r
			replicated.target = harness.Start(t, harness.Options{Brokers: 2})
			rows = run(t, &replicated)
		}))
		return rows
	}
}
