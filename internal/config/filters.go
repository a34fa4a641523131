package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/pattern"
)

func (r flowReader) include(name string) pattern.List {
	e := r.get(name)
	if name == "topics" && trim(e.value) == "" {
		r.warn(Suspicious, e, "is empty, so it matches nothing; .* matches every topic")
	}
	return r.patterns(e)
}

func (r flowReader) exclude(stem string) pattern.List {
	name := stem + ".exclude"
	keys := append(r.spellings(name), r.spellings(stem+".blacklist")...)
	if r.before4 && stem == "topics" && r.peek(keys...) == nil {
		e := &entry{value: topicsExcludeBefore4}
		r.record(name, e)
		return r.patterns(e)
	}
	return r.patterns(r.setting(name, keys...))
}

func (r *reader) patterns(e *entry) pattern.List {
	entries := splitList(e.value)
	if r.before4 {
		entries = slices.DeleteFunc(entries, func(text string) bool { return text == "" })
	}
	list, compiled := r.lists[e.value]
	if !compiled {
		var err error
		if list, err = pattern.Compile(entries); err != nil {
			r.fail(e.place()+": "+err.Error(), patternRemedy)
		}
		r.lists[e.value] = list
	}
	if e.line > 0 {
		r.warnOfPatterns(e, entries)
	}
	return list
}

const patternRemedy = "see Patterns in docs/configuration.md"

var (
	shellGlob  = regexp.MustCompile(`^[\w.-]*[\w-]\*$`)
	notInNames = regexp.MustCompile(`[#"';\s\p{Zs}“”‘’]`)
)

func (r *reader) warnOfPatterns(e *entry, entries []string) {
	r.warnOfBackslash(e)
	for _, text := range entries {
		switch {
		case shellGlob.MatchString(text):
			r.warn(Suspicious, e, "has "+quote(text)+", where * repeats only the character before it; for any ending write "+strings.TrimSuffix(text, "*")+".*")
		case notInNames.MatchString(text) && !strings.Contains(text, "["):
			r.warn(Suspicious, e, "has "+quote(text)+", which is likely to match nothing: quotes, spaces and # are part of a pattern, and only commas separate")
		}
	}
}

func (r *reader) warnOfBackslash(e *entry) {
	if e.lostBackslash {
		r.warn(Suspicious, e, "reads as "+quote(e.raw)+`: a properties file drops a single backslash, so write \\. and \\d`)
	}
}
