package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	maxClusters = 1000
	maxFlows    = 2000
)

// Load reads a MirrorMaker 2 properties file, the configurations of the mirror connectors, or a Strimzi resource.
// An error is a *problem.Problem that names the key at fault.
func Load(path string, opts Options) (*File, error) {
	data, info, err := readLimited(path)
	if err != nil && strings.Contains(path, "\n") {
		return nil, refusal("the file's name has several lines", "give the path of the file, not its text")
	}
	if err != nil {
		return nil, unreadable(path, err)
	}
	file, err := Parse(path, data, opts)
	if err != nil {
		return nil, err
	}
	file.noteInfo(info)
	return file, nil
}

func unreadable(name string, err error) error {
	return refusal(fmt.Sprintf("cannot read %s: %v", name, err), "give a MirrorMaker 2 properties file, Connect JSON for the mirror connectors, or a KafkaMirrorMaker2 resource")
}

// Parse is Load for text that is already in memory. The name is for messages.
func Parse(name string, data []byte, opts Options) (*File, error) {
	r := newReader(name)
	if err := r.parse(data); err != nil {
		return nil, unreadable(name, err)
	}
	r.resolveProviders(opts)
	if r.connect == nil {
		r.readClusters()
		r.srm = r.findSRMKey()
	}
	if r.err != nil {
		return nil, r.err
	}
	file := &File{
		Name:        name,
		Clusters:    r.clusters,
		MemoryBytes: r.number(r.setting("kferry.memory.bytes", "kferry.memory.bytes"), 1<<20, math.MaxInt64),
		AllFlows:    r.readFlows(),
	}
	file.Flows = r.flowsInto(file.AllFlows, opts.Clusters)
	if r.err != nil {
		return nil, r.err
	}
	r.warnOfOldRelease()
	file.Warnings = r.finishWarnings(file.AllFlows)
	file.origin = origin{text: NewSecret(string(data)), options: opts, provided: r.provided, inForce: new(atomic.Pointer[File])}
	file.inForce.Store(file)
	return file, nil
}

func (r *reader) parse(data []byte) error {
	text, err := DecodeText(data)
	if err != nil {
		return err
	}
	if isYAML := looksLikeYAML(text); isYAML || looksLikeJSON(text) {
		parse := parseConnectJSON
		if isYAML {
			parse = parseStrimzi
		}
		configs, err := parse(text)
		if err == nil {
			r.addConnectors(configs)
		}
		return err
	}
	entries, err := parseProperties(text)
	if err != nil {
		return err
	}
	switch {
	case findEntry(entries, "clusters") != nil:
		r.add(entries)
	case findEntry(entries, "connector.class") != nil:
		r.addConnectors([]connector{{entries: entries}}) // as connect-standalone takes a connector
	case strings.Contains(text, `"connector.class"`):
		return errors.New("it looks like Connect JSON, but something other than { or [ comes first, and JSON has no comments")
	default:
		r.add(entries)
	}
	return nil
}

func findEntry(entries []*entry, name string) *entry {
	for _, e := range slices.Backward(entries) {
		if e.key == name {
			return e
		}
	}
	return nil
}

func (r *reader) readClusters() {
	const example = "list two or more aliases with commas, as in clusters = A, B"
	e := r.pick("clusters")
	if e == nil {
		r.fail("clusters is not set"+r.nearMiss("clusters"), example)
		return
	}
	aliases := splitList(e.value)
	if len(aliases) > maxClusters {
		r.refuse(e, fmt.Sprintf("lists over %d clusters", maxClusters), "split the file")
		return
	}
	for _, alias := range aliases {
		if alias != "" && !slices.Contains(r.clusters, alias) {
			r.clusters = append(r.clusters, alias)
		}
	}
	if len(r.clusters) < 2 {
		r.refuse(e, "is "+Quote(e.raw)+", which is fewer than two clusters", example)
	}
	for _, alias := range r.clusters {
		if strings.ContainsFunc(alias, illegalInTopic) {
			r.refuseValue(e, "aliases made of a-z, A-Z, 0-9, '.', '_' and '-', with commas between them")
		}
	}
}

func (r *reader) readFlows() []Flow {
	var flows []Flow
	reached := map[string]bool{} // the clusters that MirrorMaker 2 would start a worker on
	aliases := slices.Sorted(slices.Values(r.clusters))
	for _, source := range aliases {
		for _, target := range aliases {
			if source == target || r.err != nil {
				continue
			}
			pair := flowReader{r, source, target}
			hasWorker, enabled := pair.state()
			reached[target] = reached[target] || hasWorker
			if enabled {
				flows = append(flows, pair.read())
			}
			if len(flows) > maxFlows {
				r.fail(fmt.Sprintf("over %d flows are enabled", maxFlows), "split the file")
			}
		}
	}
	if r.connect == nil {
		r.requireAddresses(flows, reached)
	}
	if len(flows) == 0 && r.err == nil {
		cause, remedy := "no flow is enabled", "add a line such as "+r.clusters[0]+"->"+r.clusters[1]+".enabled = true"
		if !slices.ContainsFunc(aliases, func(alias string) bool { return reached[alias] }) {
			r.fail(cause, remedy+", with nothing after the value")
		}
		r.warn(Suspicious, &entry{}, cause+"; "+remedy)
	}
	linkReverseFlows(flows)
	return flows
}

// requireAddresses refuses, as MirrorMaker 2 does, a listed cluster that no flow uses and that has no brokers.
func (r *reader) requireAddresses(flows []Flow, reached map[string]bool) {
	for _, alias := range r.clusters {
		inUse := slices.ContainsFunc(flows, func(f Flow) bool { return f.Source == alias || f.Target == alias })
		if name := alias + ".bootstrap.servers"; reached[alias] && !inUse && r.peek(name, "bootstrap.servers") == nil {
			r.fail(name+" is not set"+r.nearMiss(name), "set it, or take "+alias+" out of clusters")
		}
	}
}

// flowsInto applies --clusters, or else the key by which SRM does the same.
func (r *reader) flowsInto(all []Flow, targets []string) []Flow {
	from, quote := "--clusters", quoteName
	if e := r.pick(srmTargets); e != nil && len(targets) == 0 {
		from, quote, targets = e.place(), Quote, []string{e.value}
	}
	targets = strings.Fields(strings.ReplaceAll(strings.Join(targets, " "), ",", " "))
	if len(targets) == 0 {
		return slices.Clone(all)
	}
	for _, alias := range targets {
		if !slices.Contains(r.clusters, alias) {
			r.fail(from+" names a cluster that is not in clusters: "+quote(alias), "use some of: "+strings.Join(r.clusters, ", "))
		}
	}
	flows := slices.DeleteFunc(slices.Clone(all), func(f Flow) bool { return !slices.Contains(targets, f.Target) })
	if len(flows) == 0 {
		r.fail("no enabled flow has its target in "+from, "name the target of one of: "+cmp.Or(flowNames(all), "(none is enabled)"))
	}
	return flows
}

func (o Options) lookupEnv(name string) (string, bool) {
	if o.LookupEnv == nil {
		return os.LookupEnv(name)
	}
	return o.LookupEnv(name)
}
