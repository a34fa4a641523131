package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// connectorKind is one of the three mirror connectors.
type connectorKind int

const (
	sourceConnector connectorKind = iota
	checkpointConnector
	heartbeatConnector
)

var connectorClasses = []string{"MirrorSourceConnector", "MirrorCheckpointConnector", "MirrorHeartbeatConnector"}

// connector is one connector of a file.
type connector struct {
	entries []*entry
	state   *entry // as Connect reports it, or is to start it; nil if the file does not say
}

// haltedState is "stopped" or "paused" if somebody has halted the connector. One that has failed is meant to run.
func (c connector) haltedState() string {
	if c.state == nil {
		return ""
	}
	if state := strings.ToLower(trim(c.state.value)); state == "stopped" || state == "paused" {
		return state
	}
	return ""
}

// connectors holds the entries of a flow's enabled connectors, by kind.
type connectors [3][][]*entry

func (c *connectors) anyEnabled() bool {
	return c != nil && slices.ContainsFunc(c[:], func(ofKind [][]*entry) bool { return ofKind != nil })
}

// owner is the connector whose value counts where they disagree.
func owner(name string) connectorKind {
	switch {
	case strings.HasPrefix(name, "emit.heartbeats.") || strings.HasPrefix(name, "heartbeats.topic."):
		return heartbeatConnector
	case strings.Contains(name, "checkpoints.") || strings.Contains(name, "group") && name != "group.id":
		return checkpointConnector
	}
	return sourceConnector
}

// addConnectors files each connector's keys under its flow, as a MirrorMaker 2 file would have them.
func (r *reader) addConnectors(configs []connector) {
	r.connect = map[string]*connectors{}
	if len(configs) > maxClusters/2 {
		r.fail(fmt.Sprintf("it has over %d connectors", maxClusters/2), "split the file")
		return
	}
	var flows []string
	var halted []string // the flows with a source connector that does not run
	for _, c := range configs {
		entries := c.entries
		class := findEntry(entries, "connector.class")
		// Connect knows a class by its name alone, and without the last word too.
		kind := slices.Index(connectorClasses, strings.TrimSuffix(strings.TrimPrefix(trim(class.value), mirrorPackage), "Connector")+"Connector")
		if kind < 0 {
			r.refuseValue(class, mirrorPackage+strings.Join(connectorClasses, ", or "))
			return
		}
		flow := r.connectorFlow(class, entries)
		if enabled := findEntry(entries, "enabled"); enabled != nil && !r.boolean(enabled) {
			continue
		}
		if state := c.haltedState(); state != "" {
			r.warn(NoEffect, &entry{line: c.state.line}, "the "+connectorClasses[kind]+" of "+flow+" is "+state+", so it is left out")
			if connectorKind(kind) == sourceConnector {
				halted = append(halted, flow)
			}
			continue
		}
		if r.connect[flow] == nil {
			r.connect[flow], flows = &connectors{}, append(flows, flow)
		}
		if connectorKind(kind) != sourceConnector {
			entries = r.withoutTransforms(entries)
		}
		r.connect[flow][kind] = append(r.connect[flow][kind], entries)
	}
	for _, flow := range halted {
		if present := r.connect[flow]; present != nil && present[sourceConnector] == nil {
			delete(r.connect, flow)
			flows = slices.DeleteFunc(flows, func(name string) bool { return name == flow })
		}
	}
	if len(flows) == 0 {
		r.refuseNoConnector(configs)
	}
	var merged []*entry
	for _, flow := range flows {
		merged = append(merged, r.mergeConnectors(flow)...)
	}
	r.add(merged)
}

func (r *reader) withoutTransforms(entries []*entry) []*entry {
	return slices.DeleteFunc(entries, func(e *entry) bool {
		if e.written == "transforms" && trim(e.value) != "" {
			r.warn(NoEffect, e, "has no effect: checkpoints and heartbeats are not transformed")
		}
		return isTransformKey(e.written)
	})
}

func (r *reader) refuseNoConnector(configs []connector) {
	for _, c := range configs {
		if state := c.haltedState(); state != "" {
			r.fail(fmt.Sprintf("no flow is live: line %d says that a connector is %s", c.state.line, state),
				"to have kferry run it all the same, take its state out of the file, as GET /connectors?expand=info does")
		}
	}
	r.fail("no connector is enabled", "set enabled to true")
}

// connectorFlow names a connector's flow, and lists its clusters. An empty alias cannot name a journal.
func (r *reader) connectorFlow(class *entry, entries []*entry) string {
	if findEntry(entries, "source.cluster.alias") == nil {
		r.refuse(class, "has no source.cluster.alias", "set it to the alias that the connector ran with")
	}
	var aliases []string
	for _, side := range []string{"source", "target"} {
		e := cmp.Or(findEntry(entries, side+".cluster.alias"), &entry{})
		alias := cmp.Or(trim(e.value), side)
		if strings.ContainsFunc(alias, illegalInTopic) || slices.Contains(aliases, alias) {
			r.refuseValue(cmp.Or(findEntry(entries, side+".cluster.alias"), findEntry(entries, "source.cluster.alias")),
				"two different aliases, made of a-z, A-Z, 0-9, '.', '_' and '-'")
		}
		aliases = append(aliases, alias)
		if !slices.Contains(r.clusters, alias) {
			r.clusters = append(r.clusters, alias)
		}
	}
	return strings.Join(aliases, "->")
}

func (r *reader) mergeConnectors(flow string) []*entry {
	r.joinGroups(flow)
	merged := r.setApart(flow)
	winners := map[string]*entry{}
	for _, owned := range []bool{true, false} {
		for kind, ofKind := range r.connect[flow] {
			var entries []*entry // the last wins: that of the first connector
			for _, one := range slices.Backward(ofKind) {
				entries = append(entries, one...)
			}
			for _, e := range slices.Backward(entries) {
				if (owner(e.written) == connectorKind(kind)) != owned || slices.Contains([]string{"name", "connector.class", "enabled"}, e.written) {
					continue
				}
				row, known := knownKeys().find(e.written)
				if winner := winners[e.written]; winner != nil {
					if winner.value != e.value && row.treatment != notNeeded {
						r.warn(NoEffect, e, fmt.Sprintf("has no effect: a flow has one value for it, and line %d wins", winner.line))
					}
					continue
				}
				if !known || row.scope != scopeTop {
					e.key = flow + "." + e.written
				}
				winners[e.written], merged = e, append(merged, e)
			}
		}
	}
	slices.Reverse(merged)
	slices.SortStableFunc(merged, func(a, b *entry) int { return cmp.Compare(a.line, b.line) })
	return merged
}

// limitToConnectors turns off the work of the connectors that the file lacks, unless a key asks for it.
func (r flowReader) limitToConnectors(f *Flow) {
	present := r.connect[f.Name()]
	turnOff := func(name string, job *Job) {
		if r.byKey[r.own(name)] != nil {
			return
		}
		job.Enabled = false
		r.effective[slices.IndexFunc(r.effective, func(u use) bool { return u.name == name })].entry = &entry{value: "false"}
	}
	if present[heartbeatConnector] == nil {
		turnOff("emit.heartbeats.enabled", &f.EmitHeartbeats)
	}
	if present[checkpointConnector] == nil && !f.SyncGroupOffsets.Enabled {
		turnOff("emit.checkpoints.enabled", &f.EmitCheckpoints)
	}
	if present[sourceConnector] == nil {
		f.Topics, f.CopyHeartbeats = Filter{}, false
		r.effective = slices.DeleteFunc(r.effective, func(u use) bool { return u.name == "topics" })
		r.warn(Suspicious, &entry{}, f.Name()+" copies no topic, and so translates no offset: the file has no MirrorSourceConnector for it")
		return
	}
	if name := findEntry(present[sourceConnector][0], "name"); name != nil {
		r.refuseStraySecret("name", name)
		f.MM2.Connector = trim(name.value)
	}
	f.MoreConnectors = r.moreConnectors(*f)
	if r.byKey[r.own("offset.storage.topic")] == nil && f.MM2.ConnectorOffsetsTopic == "" {
		r.warn(Suspicious, &entry{}, f.Name()+" will not find what the connector has copied, and so copy it again; "+
			"to take over, add the Connect worker's offset.storage.topic to the connector's config")
	}
}
