package main

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

const (
	partitions = 12
	roundTrip  = 50 * time.Millisecond // of the relayed listeners
	secure     = "SSL"                 // the listener with TLS

	// firstWarmUps is how many copies it takes until the brokers' JIT is done and their CPU time steady.
	firstWarmUps = 10
	laterWarmUps = 2 // of each further workload
)

// rig is the pair of one-broker clusters that all workloads use.
type rig struct {
	options
	source, target *harness.Cluster
	certificate    string              // PEM file that clients of the secure listeners trust
	backlogs       []*backlog          // that later workloads may use again
	warmUps        int                 // untimed copies still to make
	registries     []*harness.Registry // of both sides, while kferry is to copy schemas
}

func newRig(t harness.T, o options) *rig {
	harness.Binary(t)
	authority := pki.NewAuthority("bench")
	keystore := harness.WriteFile(t, "keystore.pem", string(authority.Issue("broker", "127.0.0.1").PEM()))
	certificate := harness.WriteFile(t, "authority.pem", string(authority.ChainPEM()))
	cluster := harness.Options{
		JVM:       harness.JVM{FullSpeed: true},
		Relay:     true,
		Listeners: map[string]string{secure: "SSL"},
		Settings: []string{
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + keystore,
			// Or old copies would go to disk during later runs. A broker also looks for deletions this often, so 0 keeps it busy.
			"log.segment.delete.delay.ms=50",
		},
	}
	cleaning := cluster
	cleaning.Settings = append(slices.Clip(cluster.Settings), "log.cleaner.backoff.ms=500")
	clusters := harness.StartAll(t, cleaning, cluster)
	for _, c := range clusters {
		c.Brokers[0].Relay.Delay(roundTrip)
	}
	return &rig{options: o, source: clusters[0], target: clusters[1], certificate: certificate, warmUps: firstWarmUps}
}

// flow returns a new flow for the topics with a prefix. It shares no state with an earlier one.
func (r *rig) flow(prefix string) *harness.Flow {
	f := harness.NewFlow(r.source, r.target)
	f.Prefix = prefix
	return f
}

// retire deletes a flow's journal. A later flow has another alias, and would leave the backlog to this one.
func (r *rig) retire(t harness.T, f *harness.Flow) {
	deleteTopic(t, r.target, "mm2-kferry."+f.SourceAlias+".internal")
}

// reach returns the settings that lead a copier to a cluster by a listener, the plain one if it is "".
func (r *rig) reach(alias string, c *harness.Cluster, listener string) []string {
	if listener == "" {
		return []string{alias + ".bootstrap.servers=" + c.Bootstrap()}
	}
	settings := []string{alias + ".bootstrap.servers=" + c.Via(listener)}
	if listener == secure {
		settings = append(settings, alias+".security.protocol=SSL", alias+".ssl.truststore.type=PEM", alias+".ssl.truststore.location="+r.certificate)
	}
	return settings
}

func (r *rig) brokerCPU(t harness.T) time.Duration {
	return cpuTime(t, r.source.Brokers[0].Process) + cpuTime(t, r.target.Brokers[0].Process)
}

// awaitCalm waits until the brokers have done with earlier work, such as deleting a copy, which would last
// through much of a short run.
func (r *rig) awaitCalm(t harness.T) {
	const window = 100 * time.Millisecond
	harness.Until(t, "the brokers to rest", func() bool {
		before := r.brokerCPU(t)
		time.Sleep(window)
		return r.brokerCPU(t)-before < window/5
	})
}

// copier is one of the two programs under test.
type copier string

const (
	kferry copier = "kferry"
	mm2    copier = "MM2"
)

// file writes a flow's config, which goes by the plain listeners unless settings say otherwise.
func (r *rig) file(t harness.T, f *harness.Flow, settings ...string) string {
	return f.File(t, slices.Concat(r.reach(f.SourceAlias, f.Source, ""), r.reach(f.TargetAlias, f.Target, ""), settings)...)
}

// start starts a copier on a flow.
func (r *rig) start(t harness.T, who copier, workload string, f *harness.Flow, settings ...string) *harness.Process {
	if who == mm2 {
		return harness.JVM{FullSpeed: true}.Start(t, "mm2", r.file(t, f, settings...))
	}
	var args []string
	if r.profiles != "" {
		args = []string{"--cpu-profile", filepath.Join(r.profiles, workload+".pprof")}
	}
	return harness.StartWorker(t, r.file(t, f, slices.Concat(settings, r.settings)...), args...).Process
}

// finish ends a copier. Only kferry is asked politely, as it may have a profile to write.
func finish(t harness.T, who copier, p *harness.Process) {
	if who == kferry {
		p.Terminate(t).OK(t)
	}
	p.Kill()
}

func deleteTopic(t harness.T, c *harness.Cluster, topic string) {
	_, err := c.Admin.DeleteTopic(context.Background(), topic)
	harness.Check(t, err)
}
