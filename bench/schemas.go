package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kferry/kferry/test/harness"
)

const versionsPerSubject = 10

// withSchemas runs a workload with a registry on each side, whose source has a hundred versions.
func withSchemas(run func(harness.T, *rig) []row) func(harness.T, *rig) []row {
	return func(t harness.T, r *rig) (rows []row) {
		harness.Check(t, harness.Scoped(func(t harness.T) {
			r.registries = []*harness.Registry{filledRegistry(t, 100), harness.StartRegistry(t)}
			defer func() { r.registries = nil }()
			rows = run(t, r)
		}))
		return rows
	}
}

// schemaSettings are none unless a workload runs with schemas.
func (r *rig) schemaSettings(f *harness.Flow) []string {
	if r.registries == nil {
		return nil
	}
	return registrySettings(f, r.registries[0].Direct, r.registries[1].Direct)
}

func subjectName(version int) string { return fmt.Sprint("shop.Event", version/versionsPerSubject) }

func filledRegistry(t harness.T, versions int) *harness.Registry {
	registry := harness.StartRegistry(t)
	for i := range versions {
		registry.Register(t, subjectName(i), harness.Avro(fmt.Sprint("Event", i/versionsPerSubject), 1+i%versionsPerSubject))
	}
	return registry
}

func registrySettings(f *harness.Flow, source, target string) []string {
	return []string{f.SourceAlias + ".schema.registry.url=" + source, f.TargetAlias + ".schema.registry.url=" + target}
}

// manySchemas times a first sync of 10,000 versions beside a bare loop, and compares an idle flow's cost with that at 100.
func manySchemas(t harness.T, r *rig) []row {
	const few, many = 100, 10_000
	source := filledRegistry(t, many)
	bare := copySchemas(t, source, harness.StartRegistry(t), many)
	_, idleFew := syncSchemas(t, r, filledRegistry(t, few))
	took, idleMany := syncSchemas(t, r, source)
	return []row{
		{measure: "first sync, s", kferry: took.Seconds()},
		{measure: "times a bare loop's", kferry: took.Seconds() / bare.Seconds(), limit: 1.5},
		{measure: "idle requests/s", kferry: idleMany.requests},
		{measure: "times those with 100 versions", kferry: idleMany.requests / idleFew.requests, limit: 1.2},
		{measure: "idle CPU, % of a core", kferry: idleMany.cpu},
		{measure: "with 100 versions", kferry: idleFew.cpu},
	}
}

// copySchemas sends the requests that a sync needs, one after another and by the same way.
func copySchemas(t harness.T, source, target *harness.Registry, versions int) time.Duration {
	source, target = &harness.Registry{Direct: source.URL}, &harness.Registry{Direct: target.URL}
	began := time.Now()
	source.Do(t, http.MethodGet, "/schemas?deleted=true", nil, new([]harness.Schema))
	source.Do(t, http.MethodGet, "/schemas", nil, new([]harness.Schema))
	for i := range versions {
		if i%versionsPerSubject == 0 {
			target.Do(t, http.MethodPut, "/mode/"+subjectName(i)+"?force=true", map[string]string{"mode": "IMPORT"}, nil)
		}
		var schema harness.Schema
		source.Do(t, http.MethodGet, fmt.Sprintf("/subjects/%s/versions/%d", subjectName(i), 1+i%versionsPerSubject), nil, &schema)
		target.Register(t, subjectName(i), schema)
	}
	return time.Since(began)
}

type idleCost struct{ requests, cpu float64 }

// syncSchemas returns how long a first record has waited for all schemas, and what the flow costs afterwards.
func syncSchemas(t harness.T, r *rig, source *harness.Registry) (took time.Duration, idle idleCost) {
	const window = 20 * time.Second // of several passes
	target := harness.StartRegistry(t)
	var requests, last atomic.Int64
	for _, registry := range []*harness.Registry{source, target} {
		registry.Intercept(func(http.ResponseWriter, *http.Request) bool {
			requests.Add(1)
			last.Store(time.Now().UnixMilli())
			return false
		})
	}
	f := r.flow(harness.Unique("schemas-"))
	topic := f.Topic(t, "orders", 1)
	f.Fill(t, topic, 1)
	r.target.CreateTopic(t, f.Remote(topic), 1)
	began := time.Now()
	process := r.start(t, kferry, "schemas-many", f, registrySettings(f, source.URL, target.URL)...)
	f.WaitCopy(t, topic)
	took = time.Since(began)

	harness.Until(t, "the configs to have followed", func() bool { return time.Since(time.UnixMilli(last.Load())) > 2*time.Second })
	before := requests.Load()
	idle.cpu = cpuShare(t, process, window)
	idle.requests = float64(requests.Load()-before) / window.Seconds()
	finish(t, kferry, process)
	return took, idle
}
