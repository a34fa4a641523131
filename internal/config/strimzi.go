package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Strimzi's operator turns a KafkaMirrorMaker2 resource into connectors. This file does the same.

const (
	strimziKind = "KafkaMirrorMaker2"
	// Connect's group and offsets topic, where a v1beta2 resource names none.
	strimziGroup, strimziOffsets = "mirrormaker2-cluster", "mirrormaker2-cluster-offsets"
)

var mirrorField = regexp.MustCompile(`^(source|(source|target)Cluster|(source|checkpoint|heartbeat)Connector|(topics|groups)(Exclude|Blacklist)?Pattern)$`)

func parseStrimzi(text string) ([]connector, error) {
	documents, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	var resources []yamlNode
	for _, document := range documents {
		for _, object := range append(document.get("items").list(), document) { // kubectl prints several as a List
			if object.get("kind").text() == strimziKind {
				resources = append(resources, object)
			}
		}
	}
	switch len(resources) {
	case 0:
		return nil, errors.New("it is YAML, and the only YAML that kferry reads is a Strimzi resource of kind " + strimziKind)
	case 1:
		return strimziConnectors(resources[0])
	}
	return nil, fmt.Errorf("it has a second %s at line %d, and each needs a file and workers of its own", strimziKind, resources[1].line())
}

func strimziConnectors(resource yamlNode) ([]connector, error) {
	spec := resource.get("spec")
	mirrors := spec.get("mirrors").list()
	if len(mirrors) == 0 {
		return nil, fmt.Errorf("the %s at line %d has no list in spec.mirrors", strimziKind, resource.line())
	}
	var all []connector
	for _, mirror := range mirrors {
		source, target, worker, err := strimziEnds(spec, mirror)
		if err != nil {
			return nil, err
		}
		for kind, field := range []string{"sourceConnector", "checkpointConnector", "heartbeatConnector"} {
			declared := mirror.get(field)
			if !declared.exists() {
				continue
			}
			c := strimziConnector{state: declared.get("state").entry("state")}
			if pause := declared.get("pause"); c.state == nil && pause.text() == "true" {
				c.state = &entry{value: "paused", line: pause.line()}
			}
			c.addConfig(declared.get("config"), "")
			c.set("connector.class", connectorClasses[kind], declared)
			c.set("name", source.get("alias").text()+"->"+target.get("alias").text()+"."+connectorClasses[kind], declared)
			c.addCluster("source.cluster.", source)
			c.addCluster("target.cluster.", target)
			c.addWorker(worker)
			c.addPatterns(mirror)
			if c.err != nil {
				return nil, c.err
			}
			all = append(all, c.finish())
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("the mirror at line %d has no sourceConnector", mirrors[0].line())
	}
	return all, nil
}

// strimziEnds returns a mirror's clusters, and the one whose settings are the workers'.
func strimziEnds(spec, mirror yamlNode) (source, target, worker yamlNode, err error) {
	find := func(inline, alias yamlNode, field string) yamlNode {
		at := slices.IndexFunc(spec.get("clusters").list(), func(c yamlNode) bool { return c.get("alias").text() == alias.text() })
		switch {
		case inline.get("alias").text() != "":
			return inline
		case alias.text() == "":
			err = cmp.Or(err, fmt.Errorf("the mirror at line %d names no %s cluster", mirror.line(), field))
		case at < 0:
			err = cmp.Or(err, fmt.Errorf("line %d names a cluster that spec.clusters does not have", alias.line()))
		default:
			return spec.get("clusters").list()[at]
		}
		return yamlNode{}
	}
	source = find(mirror.get("source"), mirror.get("sourceCluster"), "source")
	target = find(spec.get("target"), cmp.Or(mirror.get("targetCluster"), spec.get("connectCluster")), "target")
	worker = find(spec.get("target"), cmp.Or(spec.get("connectCluster"), mirror.get("targetCluster")), "target")
	if err == nil && worker.get("bootstrapServers").text() != target.get("bootstrapServers").text() {
		err = fmt.Errorf("the mirror at line %d has another targetCluster than connectCluster, into which Connect writes whatever that says", mirror.line())
	}
	return source, target, worker, err
}

// strimziConnector gathers one connector's keys. Of two with one name the later wins, as in the operator.
type strimziConnector struct {
	entries []*entry
	state   *entry
	err     error
}

func (c *strimziConnector) set(key, value string, from yamlNode) {
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e.key == key })
	c.entries = append(c.entries, &entry{key: key, written: key, value: value, raw: value, line: from.line()})
}

// copy sets a key to a field's value, if there is that field.
func (c *strimziConnector) copy(key string, field yamlNode) {
	if field.isCompound() {
		c.err = cmp.Or(c.err, fmt.Errorf("line %d has a list or a map where Connect takes one string, with commas for a list", field.line()))
	} else if field.exists() {
		c.set(key, field.text(), field)
	}
}

func (c *strimziConnector) addConfig(config yamlNode, prefix string) {
	for key, value := range config.fields() {
		c.copy(prefix+key, value)
	}
}

// isWorkerKey reports whether a key in a cluster's config is for Connect itself, and not for the clients of that cluster.
func isWorkerKey(key string) bool {
	row, known := knownKeys().find(key)
	return known && (row.treatment == notNeeded || row.scope == scopeTop || row.scope == scopeStorage || row.scope == scopeWorker) ||
		strings.HasPrefix(key, "producer.")
}

func (c *strimziConnector) addCluster(prefix string, cluster yamlNode) {
	c.copy(prefix+"alias", cluster.get("alias"))
	c.copy(prefix+"bootstrap.servers", cluster.get("bootstrapServers"))
	c.addSecurity(prefix, cluster)
	for key, value := range cluster.get("config").fields() {
		if !isWorkerKey(key) {
			c.copy(prefix+key, value)
		}
	}
}

// addWorker adds the keys of Connect's own file, unless the connector overrides them.
func (c *strimziConnector) addWorker(cluster yamlNode) {
	own := c.entries
	c.entries = nil
	c.set("group.id", strimziGroup, cluster)
	c.set("offset.storage.topic", strimziOffsets, cluster)
	for key, value := range cluster.get("config").fields() {
		if isWorkerKey(key) {
			c.copy(key, value)
		}
	}
	c.copy("group.id", cluster.get("groupId"))
	c.copy("offset.storage.topic", cluster.get("offsetStorageTopic"))
	c.entries = append(slices.DeleteFunc(c.entries, func(e *entry) bool { return findEntry(own, e.key) != nil }), own...)
}

func (c *strimziConnector) addPatterns(mirror yamlNode) {
	for _, list := range []string{"topics", "groups"} {
		c.copy(list, mirror.get(list+"Pattern"))
		c.copy(list+".exclude", cmp.Or(mirror.get(list+"ExcludePattern"), mirror.get(list+"BlacklistPattern")))
	}
	// A misspelt pattern would copy everything, so it gets the warning of an unknown key.
	for name, value := range mirror.fields() {
		if !mirrorField.MatchString(name) {
			c.set("mirrors."+name, "", value)
		}
	}
}

func (c *strimziConnector) finish() connector {
	for _, e := range c.entries { // YAML's keys stand apart, so a secret does not run on into the next
		markStrayKeys([]*entry{e})
	}
	return connector{entries: c.entries, state: c.state}
}
