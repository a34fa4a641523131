package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kferry/kferry/internal/record/mm2"
)

// Several source connectors between two clusters make one flow. Each keeps its topics, names, transforms and offsets.

// SourceConnector is the settings that may differ between a flow's topics.
type SourceConnector struct {
	Name       string
	Topics     Filter
	Policy     mm2.Policy
	Transforms []Transform
}

func (f *Flow) firstConnector() SourceConnector {
	return SourceConnector{Name: f.MM2.Connector, Topics: f.Topics, Policy: f.Policy, Transforms: f.Transforms}
}

// Connectors returns one source connector or more.
func (f *Flow) Connectors() []SourceConnector {
	return append([]SourceConnector{f.firstConnector()}, f.MoreConnectors...)
}

// ConnectorOf returns the first connector that chooses a source topic, or else the first of all.
func (f *Flow) ConnectorOf(topic string) SourceConnector {
	if len(f.MoreConnectors) > 0 && !f.Topics.Passes(topic) {
		for _, connector := range f.MoreConnectors {
			if connector.Topics.Passes(topic) {
				return connector
			}
		}
	}
	return f.firstConnector()
}

// secondCopy says which connector would make another copy of a topic than the one named, or is empty.
func (f *Flow) secondCopy(topic string, named naming) string {
	for _, connector := range f.MoreConnectors {
		if !connector.Topics.Passes(topic) {
			continue
		}
		if other, err := f.nameOnTarget(connector, topic); err == nil && !other.dropped && (other.name != named.name || !other.edits.Equal(named.edits)) {
			return fmt.Sprintf("connectors %s and %s would make different copies of topic %q", f.ConnectorOf(topic).Name, connector.Name, topic)
		}
	}
	return ""
}

var (
	// ownKey is what each source connector has to itself.
	ownKey = regexp.MustCompile(`^(name|topics(\.exclude|\.blacklist)?|replication\.policy\.(class|separator)|(transforms|predicates)(\..*)?)$`)
	// sharedKey decides where records come from and go to, or which of them do. So connectors may not differ in it.
	sharedKey = regexp.MustCompile(`(bootstrap\.servers|isolation\.level|auto\.offset\.reset|errors\.tolerance|offsets\.storage\.topic|` +
		`interceptor\.classes|filter\.class|groups\.exclude|groups\.blacklist)$|^kferry\.start\.`)
)

// ownPrefix starts the own keys of a flow's nth source connector after the first. No file can write it.
func ownPrefix(flow string, n int) string { return flow + ".\x00" + strconv.Itoa(n) + "." }

// setApart takes their own keys from the source connectors after the first.
func (r *reader) setApart(flow string) (own []*entry) {
	sources := r.connect[flow][sourceConnector]
	for n := 1; n < len(sources); n++ {
		r.requireAlike(sources[0], sources[n])
		sources[n] = slices.DeleteFunc(sources[n], func(e *entry) bool {
			if ownKey.MatchString(e.written) {
				e.key, e.idle, own = ownPrefix(flow, n)+e.written, "transforms does not list it", append(own, e)
			}
			return e.key != e.written
		})
	}
	return own
}

// joinGroups has a flow's first checkpoint connector follow the groups of all.
func (r *reader) joinGroups(flow string) {
	all := r.connect[flow][checkpointConnector]
	for n := 1; n < len(all); n++ {
		r.requireAlike(all[0], all[n])
		first, more := findEntry(all[0], "groups"), findEntry(all[n], "groups")
		if first != nil {
			list := "," + cmp.Or(more, &entry{value: ".*"}).value
			first.value, first.raw = first.value+list, first.raw+list
		}
		all[n] = slices.DeleteFunc(all[n], func(e *entry) bool { return e.written == "groups" })
	}
}

func (r *reader) requireAlike(first, other []*entry) {
	for _, e := range slices.Concat(first, other) {
		if !sharedKey.MatchString(e.written) && !strings.HasSuffix(e.written, ".converter") {
			continue
		}
		one, two := cmp.Or(findEntry(first, e.written), &entry{}), cmp.Or(findEntry(other, e.written), &entry{})
		// Most workers have this converter, so a connector may as well leave it out.
		unsaid := (one.line == 0 || two.line == 0) && strings.HasSuffix(trim(e.value), "ByteArrayConverter")
		if trim(one.value) != trim(two.value) && !unsaid {
			r.refuse(e, "is not the same in another connector between these clusters, and kferry runs them as one flow",
				"give both the same value, or give one another source.cluster.alias")
		}
	}
}

func (r flowReader) moreConnectors(f Flow) (more []SourceConnector) {
	for n := 1; n < len(r.connect[f.Name()][sourceConnector]); n++ {
		prefix := ownPrefix(f.Name(), n)
		name := cmp.Or(r.pick(prefix+"name"), &entry{value: "connector-" + strconv.Itoa(n+1)})
		r.refuseStraySecret("name", name)
		c := SourceConnector{Name: trim(name.value), Policy: f.Policy}
		get := func(key string) *entry { return r.settingOf(c.Name+".", key, prefix+key) }
		c.Topics.Include = r.patterns(get("topics"))
		c.Topics.Exclude = r.patterns(r.settingOf(c.Name+".", "topics.exclude", prefix+"topics.exclude", prefix+"topics.blacklist"))
		c.Policy.Identity, c.Policy.Separator = r.keepsNames(get("replication.policy.class")), get("replication.policy.separator").value
		c.Transforms = r.transforms(get)
		more = append(more, c)
	}
	return more
}
