package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kferry/kferry/internal/config/pattern"
)

// reader turns a file's entries into settings. It keeps the first refusal and goes on with zero
// values, so that the code that reads keys has no error handling between its lines.
type reader struct {
	name      string
	entries   []*entry // in the file's order, without those that a later line replaces
	byKey     map[string]*entry
	clusters  []string
	connect   map[string]*connectors // by flow; nil for a MirrorMaker 2 file
	before4   bool
	provided  provided
	srm       *entry // the key that marks a file for Streams Replication Manager, if any
	renames   []*entry
	lists     map[Setting]pattern.List // compiled once, however many flows share them
	warnings  []Warning
	warned    map[Warning]bool
	err       error
	effective []use // of the flow being read
}

// Setting is one effective value, and where it comes from. A value that may be a secret is hidden.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	From  string `json:"from,omitempty"` // the key in the file; empty for a default
	Line  int    `json:"line,omitempty"`
}

func newReader(name string) *reader {
	return &reader{name: name, byKey: map[string]*entry{}, lists: map[Setting]pattern.List{}, warned: map[Warning]bool{}}
}

// add takes a file's entries. Of those with one key, the last wins.
func (r *reader) add(entries []*entry) {
	for _, e := range entries {
		if earlier := r.byKey[e.key]; earlier != nil && earlier.value != e.value {
			r.warn(NoEffect, earlier, fmt.Sprintf("has no effect: line %d sets it again", e.line))
		}
		r.byKey[e.key] = e
	}
	r.entries = slices.DeleteFunc(entries, func(e *entry) bool { return r.byKey[e.key] != e })
	for _, e := range r.entries {
		r.before4 = r.before4 || isBlacklist(e)
		if strings.Contains(e.key, renamePrefix) {
			r.renames = append(r.renames, e)
		}
		r.checkContinuation(e)
	}
}

func (r *reader) fail(cause, remedy string) {
	if r.err == nil {
		r.err = refusal(r.name+": "+cause, remedy)
	}
}

func (r *reader) refuse(e *entry, fault, remedy string) { r.fail(e.place()+" "+fault, remedy) }

// refuseValue refuses an entry whose value is not of the kind wanted.
func (r *reader) refuseValue(e *entry, want string) {
	remedy := "use " + want
	switch value := trim(e.value); {
	case strings.Contains(value, "#"):
		remedy += ", and give a comment a line of its own"
	case strings.Contains(value, "${"):
		remedy += ", or make sure that a provider in config.providers has that value"
	case strings.ContainsAny(value, `"'`):
		remedy += ", without quotes"
	}
	r.refuse(e, "is "+Quote(e.raw), remedy)
}

// pick returns the entry of the first of keys that is set, or nil, and notes that it hides the others.
func (r *reader) pick(keys ...string) *entry {
	winner := r.peek(keys...)
	if winner != nil {
		winner.used = true
	}
	return winner
}

// peek is pick for an entry that may yet turn out to have no use.
func (r *reader) peek(keys ...string) *entry {
	var winner *entry
	for _, name := range keys {
		switch e := r.byKey[name]; {
		case e == nil:
		case winner == nil:
			winner = e
		case e.value == winner.value:
			e.used = true // says the same: nothing to warn of
		case e.idle == "":
			e.idle = winner.place() + " wins"
		}
	}
	return winner
}

// use is a key that a flow has read, and the entry that gave its value.
type use struct {
	role, name string // the role is a client's, with a dot after it
	entry      *entry
}

func (r *reader) record(role, name string, e *entry) {
	r.refuseStraySecret(name, e)
	r.effective = append(r.effective, use{role, name, e})
}

// settings describes the flow that has just been read. Only then is it known which values were parsed.
func (r *reader) settings() []Setting {
	var settings []Setting
	for _, u := range r.effective {
		setting := Setting{Key: u.role + u.name, Value: shownValue(u.name, u.entry)}
		if u.entry.line > 0 {
			setting.From, setting.Line = u.entry.written, u.entry.line
		}
		if setting.Value != "" || setting.Line > 0 {
			settings = append(settings, setting)
		}
	}
	return settings
}

// setting returns the first of keys that is set, or else an entry with no line that holds the default.
func (r *reader) setting(name string, keys ...string) *entry { return r.settingOf("", name, keys...) }

// settingOf is setting for one that is shown with a role's prefix.
func (r *reader) settingOf(role, name string, keys ...string) *entry {
	fallback := knownKeys().byName[name].fallback
	e := cmp.Or(r.pick(keys...), &entry{written: name, value: fallback, raw: fallback})
	r.record(role, name, e)
	return e
}

func (r *reader) boolean(e *entry) bool { return r.choice(e, "true", "false") == "true" }

func (r *reader) choice(e *entry, choices ...string) string {
	value := strings.ToLower(trim(e.value))
	if !slices.Contains(choices, value) {
		last := len(choices) - 1
		r.refuseValue(e, strings.Join(choices[:last], ", ")+" or "+choices[last])
	}
	e.parsed = true
	return value
}

func (r *reader) number(e *entry, low, high int64) int64 {
	value, err := strconv.ParseInt(trim(e.value), 10, 64)
	if err != nil || value < low || value > high {
		r.refuseValue(e, fmt.Sprintf("a whole number from %d to %d", low, high))
		return low
	}
	e.parsed = true
	return value
}

// count reads a number of replicas or partitions, where -1 leaves it to the broker.
func (r *reader) count(e *entry) int16 {
	value, err := strconv.ParseInt(trim(e.value), 10, 16)
	if err != nil || value < 1 && value != -1 {
		r.refuseValue(e, fmt.Sprintf("a whole number from 1 to %d, or -1 for the broker's default", math.MaxInt16))
	}
	e.parsed = true
	return int16(value)
}

func (r *reader) factor(e *entry) Factor { return Factor{N: r.count(e), Explicit: e.line > 0} }

// topicName reads the name of a topic, which may be unset.
func (r *reader) topicName(e *entry) string {
	name := trim(e.value)
	if fault := topicNameFault(name); name != "" && fault != "" {
		r.refuse(e, "is "+quoteName(e.raw)+", which "+fault, "give a name that Kafka takes")
	}
	return name
}
