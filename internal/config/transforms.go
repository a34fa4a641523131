package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/config/pattern"
	"github.com/kferry/kferry/internal/record/batch"
)

const (
	transformsPackage = "org.apache.kafka.connect.transforms."
	predicatesPackage = transformsPackage + "predicates."

	// Every chain in the journal has its topic's edits, so they are kept small.
	maxTransforms     = 50
	maxTransformBytes = 2000 // of a header's name, its value, or a list of names
)

// Transform is one of Kafka Connect's: it renames a topic, or edits its records.
type Transform struct {
	About string `json:"-"` // for people

	// Topics, if set, limits it to the topics whose name on the target matches by then, or with Negate does not.
	Topics *pattern.List
	Negate bool

	Router *pattern.Rewrite
	Edit   batch.Edit // unless it is a router
}

// transformed is what a flow's transforms make of one topic.
type transformed struct {
	name    string
	edits   batch.Edits
	dropped bool // all its records are
}

func applyTransforms(transforms []Transform, name string) (transformed, error) {
	out := transformed{name: name}
	for _, t := range transforms {
		if t.Topics != nil {
			_, matches, err := t.Topics.Match(out.name)
			if err != nil {
				return out, err
			}
			if matches == t.Negate {
				continue
			}
		}
		if t.Router == nil {
			out.edits = append(out.edits, t.Edit)
			out.dropped = out.dropped || t.Edit.Drop && t.Edit.If == batch.Condition{}
		} else if renamed, matches, err := t.Router.Apply(out.name); err != nil {
			return out, err
		} else if matches {
			out.name = renamed
		}
	}
	return out, nil
}

// RecordFilter says which of a source topic's records the flow copies, and how it changes them. Echoes are left to the caller.
func (f *Flow) RecordFilter(topic string) batch.Filter {
	filter := batch.Filter{Committed: f.ReadCommitted}
	if connector := f.ConnectorOf(topic); len(connector.Transforms) > 0 {
		named, _ := f.nameOnTarget(connector, topic) // a topic on which this fails is not copied
		filter.Edits = named.edits
	}
	return filter
}

// transformReader reads the transforms of one connector.
type transformReader struct {
	*reader
	get        func(name string) *entry
	predicates []string
}

func (r *reader) transforms(get func(name string) *entry) []Transform {
	list, in := get("transforms"), transformReader{r, get, splitList(get("predicates").value)}
	aliases := slices.DeleteFunc(splitList(list.value), func(alias string) bool { return alias == "" })
	if len(aliases) > maxTransforms {
		r.refuse(list, fmt.Sprintf("lists over %d transforms", maxTransforms), "let one cover several topics or headers")
		return nil
	}
	var transforms []Transform
	for i, alias := range aliases {
		// A name is shown only once a key has it too.
		if class := get("transforms." + alias + ".type"); class.line == 0 {
			r.refuse(list, fmt.Sprintf("has a name in place %d for which no transforms.NAME.type is set", i+1), "set that, or take the name out")
		} else if r.err == nil {
			transforms = append(transforms, in.transform(class, "transforms."+alias+"."))
		}
	}
	list.parsed = r.err == nil
	return transforms
}

// need returns a key that the entry by makes necessary.
func (r transformReader) need(by *entry, name string) *entry {
	e := r.get(name)
	switch {
	case e.line == 0:
		r.refuse(by, "needs "+name+", which is not set"+r.nearMiss(name), "set it, or remove the transform")
	case len(e.value) > maxTransformBytes:
		r.refuse(e, fmt.Sprintf("is over the limit of %d bytes", maxTransformBytes), "shorten it")
	}
	return e
}

// name is need for a value that may not be empty.
func (r transformReader) name(by *entry, name string) *entry {
	e := r.need(by, name)
	if trim(e.value) == "" {
		r.refuse(e, "is empty", "set it, or remove the transform")
	}
	return e
}

func (r transformReader) transform(class *entry, prefix string) (t Transform) {
	switch strings.TrimPrefix(trim(class.value), transformsPackage) {
	case "RegexRouter":
		from, to := r.name(class, prefix+"regex"), r.need(class, prefix+"replacement")
		t.Router, t.About = new(r.rewrite(from, to)), trim(from.raw)+" becomes "+trim(to.raw)
	case "Filter":
		t.Edit.Drop, t.About = true, "drops records"
	case "DropHeaders":
		names := r.name(class, prefix+"headers")
		t.Edit.DropHeaders, t.About = splitList(names.value), "drops the headers "+trim(names.raw)
	case "InsertHeader":
		name := r.name(class, prefix+"header")
		t.Edit.InsertHeader = &batch.Literal{Key: trim(name.value), Value: trim(r.need(class, prefix+"value.literal").value)}
		t.About = "adds the header " + trim(name.raw)
	default:
		r.refuse(class, "is "+Quote(class.raw)+", which kferry cannot run",
			"the transforms that it runs are RegexRouter, Filter, DropHeaders and InsertHeader; do anything else downstream")
	}
	if chosen := r.get(prefix + "predicate"); trim(chosen.value) != "" {
		r.predicate(&t, chosen, r.get(prefix+"negate"))
	}
	return t
}

func (r transformReader) predicate(t *Transform, chosen, negate *entry) {
	alias := trim(chosen.value)
	if !slices.Contains(r.predicates, alias) {
		r.refuse(chosen, "is "+quoteName(chosen.raw)+", which predicates does not list", "add it there")
	}
	prefix := "predicates." + alias + "."
	class, negated := r.name(chosen, prefix+"type"), negate.line > 0 && r.boolean(negate)
	t.About += map[bool]string{false: " if ", true: " unless "}[negated]
	switch strings.TrimPrefix(trim(class.value), predicatesPackage) {
	case "TopicNameMatches":
		e := r.name(class, prefix+"pattern")
		r.warnOfBackslash(e)
		list, err := pattern.CompileEach([]string{trim(e.value)})
		if err != nil {
			r.refuse(e, "is not a valid pattern", patternRemedy)
		}
		t.Topics, t.Negate, t.About = &list, negated, t.About+"the name on the target matches "+trim(e.raw)
		return
	case "HasHeaderKey":
		e := r.name(class, prefix+"name")
		t.Edit.If, t.About = batch.Condition{HasHeader: trim(e.value), Negate: negated}, t.About+"the record has the header "+trim(e.raw)
	case "RecordIsTombstone":
		t.Edit.If, t.About = batch.Condition{Tombstone: true, Negate: negated}, t.About+"the record is a tombstone"
	default:
		r.refuse(class, "is "+Quote(class.raw)+", which kferry cannot run", "the predicates that it runs are TopicNameMatches, HasHeaderKey and RecordIsTombstone")
	}
	if t.Router != nil {
		r.refuse(chosen, "would send one partition's records to two topics", "give a RegexRouter no predicate other than TopicNameMatches")
	}
}

// acceptTextConverter lets a flow keep the header converter without which MirrorMaker 2 cannot run InsertHeader.
func (r flowReader) acceptTextConverter(f Flow, e *entry) bool {
	class := strings.TrimPrefix(trim(cmp.Or(e, &entry{}).value), "org.apache.kafka.connect.storage.")
	inserts := slices.ContainsFunc(f.Connectors(), func(c SourceConnector) bool {
		return slices.ContainsFunc(c.Transforms, func(t Transform) bool { return t.Edit.InsertHeader != nil })
	})
	if !inserts || class != "SimpleHeaderConverter" && class != "StringConverter" {
		return false
	}
	r.warn(Suspicious, e, "makes MirrorMaker 2 turn a record's own headers into text; kferry copies their bytes")
	return true
}

func isTransformKey(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return first == "transforms" || first == "predicates"
}
