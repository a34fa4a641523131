package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const maxWarnings = 500

func (r *reader) warn(kind WarningKind, e *entry, message string) {
	w := Warning{Kind: kind, Key: e.shownKey(), Line: e.line, Message: message}
	if kind == NotNeeded {
		w.Message, w.Reason = "is not needed: "+message, message
	}
	if !r.warned[w] && len(r.warnings) <= maxWarnings {
		r.warned[w], r.warnings = true, append(r.warnings, w)
	}
}

// finishWarnings explains every entry that nothing has used, and returns all warnings by line.
func (r *reader) finishWarnings(flows []Flow) []Warning {
	for _, e := range r.entries {
		if !e.used && len(r.warnings) <= maxWarnings {
			r.explainUnused(e, flows)
		}
	}
	if len(r.warnings) > maxWarnings {
		r.warnings[maxWarnings] = Warning{Kind: Suspicious, Message: fmt.Sprintf("only the first %d warnings are shown", maxWarnings)}
	}
	slices.SortStableFunc(r.warnings, func(a, b Warning) int { return cmp.Compare(a.Line, b.Line) })
	return r.warnings
}

// spelling is a key taken apart.
type spelling struct {
	source, target string // of a flow's prefix
	cluster        string // of a cluster's prefix
	role           string // such as "source.consumer."
	name           string
}

var rolePrefixes = []string{
	"", "producer.override.", "consumer.override.", "admin.override.", "consumer.", "producer.", "admin.",
	"source.consumer.", "source.producer.", "source.admin.", "source.cluster.", "source.",
	"target.consumer.", "target.producer.", "target.admin.", "target.cluster.", "target.", "cluster.",
}

// readings lists the ways to take a key apart, the likeliest first. Aliases may hold dots, so there are several.
func (r *reader) readings(text string) []spelling {
	var scoped []spelling
	if r.srm != nil {
		text = strings.TrimPrefix(text, srmConnectors)
	}
	source, rest, isFlow := strings.Cut(text, "->")
	for _, alias := range r.clusters {
		if name, ok := strings.CutPrefix(rest, alias+"."); ok && isFlow && source != alias && slices.Contains(r.clusters, source) {
			scoped = append(scoped, spelling{source: source, target: alias, name: name})
		}
		if name, ok := strings.CutPrefix(text, alias+"."); ok && !isFlow {
			scoped = append(scoped, spelling{cluster: alias, name: name})
		}
	}
	slices.SortFunc(scoped, func(a, b spelling) int { return cmp.Compare(len(a.name), len(b.name)) })
	if !isFlow {
		scoped = append(scoped, spelling{name: text})
	}
	var all []spelling
	for _, s := range scoped {
		for _, role := range rolePrefixes {
			if name, ok := strings.CutPrefix(s.name, role); ok {
				all = append(all, spelling{s.source, s.target, s.cluster, role, name})
			}
		}
	}
	return all
}

func (r *reader) explainUnused(e *entry, flows []Flow) {
	if len(e.key) > maxKeyLength {
		r.warn(UnknownKey, e, notASetting)
		return
	}
	if e.idle != "" {
		r.warn(NoEffect, e, "has no effect: "+e.idle)
		return
	}
	readings := r.readings(e.key)
	for _, s := range readings {
		row, known := knownKeys().find(s.name)
		switch {
		case !known:
			continue
		case row.treatment == notNeeded:
			r.warn(NotNeeded, e, row.about)
		default:
			r.warn(NoEffect, e, "has no effect"+r.whyNoEffect(e, s, row, flows))
		}
		return
	}
	r.explainUnknown(e, readings)
}

func (r *reader) whyNoEffect(e *entry, s spelling, row key, flows []Flow) string {
	if strings.HasPrefix(s.name, "config.providers.") && s.name == e.key {
		return ": config.providers does not list that provider, or its class has no such option"
	}
	if isTransformKey(s.name) && s.role == "" && s.cluster == "" {
		return ": no transform that an enabled flow lists in transforms uses it"
	}
	concerned := slices.DeleteFunc(slices.Clone(flows), func(f Flow) bool {
		return s.source != "" && (f.Source != s.source || f.Target != s.target) || s.cluster != "" && f.Source != s.cluster && f.Target != s.cluster
	})
	switch {
	case len(concerned) > 0:
	case s.source != "":
		return ": " + s.source + "->" + s.target + " is not enabled"
	case s.cluster != "":
		return ": no enabled flow uses " + s.cluster
	default:
		return ": no flow is enabled"
	}
	var working []string
	for _, f := range concerned {
		working = append(working, flowReader{r, f.Source, f.Target}.workingSpellings(s, row)...)
	}
	if r.connect != nil {
		for i, text := range working {
			working[i] = strings.TrimPrefix(text, concerned[0].Name()+".")
		}
	}
	working = slices.Compact(slices.Sorted(slices.Values(working)))
	if len(working) == 0 || slices.Contains(working, e.written) {
		return ": no enabled flow has such a client on " + cmp.Or(s.cluster, "that side")
	}
	const maxShown = 3
	return " here; write " + strings.Join(working[:min(len(working), maxShown)], " or ")
}

// workingSpellings says how to write a misplaced key so that it reaches this flow.
func (r flowReader) workingSpellings(s spelling, row key) []string {
	switch row.scope {
	case scopeTop:
		return []string{s.name}
	case scopeConsumer:
		if s.source != "" {
			return []string{r.own("source.consumer." + s.name)}
		}
		return []string{r.source + ".consumer." + s.name}
	case scopeCluster:
		return []string{r.clusterKey(r.source, s.name), r.clusterKey(r.target, s.name)}
	case scopeConnection, scopeClient:
		return r.workingClientSpellings(s)
	}
	return r.spellings(s.name)[:1]
}

func (r flowReader) workingClientSpellings(s spelling) []string {
	has := func(word string) bool { return strings.Contains(s.role, word) }
	onSource := !has("target") && !has("producer") && s.cluster != r.target
	onTarget := !has("source") && !has("consumer") && s.cluster != r.source
	var keys []string
	add := func(wanted bool, alias, kind, underFlow, inConnect string) {
		switch {
		case !wanted:
		case r.connect != nil:
			keys = append(keys, inConnect+s.name)
		case s.source != "" && !has("admin"):
			keys = append(keys, r.own(underFlow+s.name))
		case has("admin"):
			keys = append(keys, alias+".admin."+s.name)
		case has(kind):
			keys = append(keys, alias+"."+kind+"."+s.name)
		default:
			keys = append(keys, alias+"."+s.name)
		}
	}
	add(onSource, r.source, "consumer", "source.consumer.", "source.cluster.")
	add(onTarget, r.target, "producer", "producer.override.", "target.cluster.")
	return keys
}
