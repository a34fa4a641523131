package main

import "github.com/kferry/kferry/test/harness"

type workload struct {
	name string
	run  func(harness.T, *rig) []row
}

// workloads lists them in the order of running. Those that share a backlog stand together, and wide
// comes last because its partitions burden the brokers.
func workloads() []workload {
	lz4 := shape{codec: "lz4", batch: 200}
	var all []workload
	for _, c := range []catchUp{
		{name: "lz4", shape: lz4, speed: goal{3, 5}, cpu: goal{10, 20}},
		{name: "far-source", shape: lz4, source: harness.Relayed, speed: goal{3, 5}, cpu: goal{10, 20}},
		{name: "far-target", shape: lz4, target: harness.Relayed, speed: goal{3, 7}, cpu: goal{10, 30}},
		{name: "tls", shape: lz4, source: secure, target: secure},
		{name: "zstd", shape: shape{codec: "zstd", batch: 200}, speed: goal{3, 5}, cpu: goal{10, 30}},
		{name: "small", shape: shape{codec: "lz4", batch: 10}, speed: goal{1.5, 3}, cpu: goal{3, 5}},
		{name: "single", shape: shape{codec: "none", batch: 1}, speed: goal{3, 5}, cpu: goal{10, 12}},
		{name: "transactional", shape: shape{codec: "lz4", batch: 200, transactional: true}},
		{name: "compacted", shape: shape{codec: "lz4", batch: 200, compacted: true}},
	} {
		all = append(all, workload{c.name, c.run})
	}
	return append(all, workload{"caught-up", caughtUp}, workload{"replicated", withReplicas(caughtUp)},
		workload{"stalls", stalls}, workload{"rough-stalls", withReplicas(roughStalls)},
		workload{"reactions", reactions}, workload{"frozen", frozen}, workload{"fairness", fairness},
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
