package orders

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/config/topology"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
)

// Every worker reads and compiles the lists at each change.
const (
	maxPatternBytes = 1024
	maxListEntries  = 10_000
)

// Subject is what a pair of lists is about.
type Subject struct {
	noun        string
	allow, deny journal.List
	route       func(*config.Flow, string, config.Lists) config.Route
}

// Topics is the subject of the topic lists.
func Topics() Subject {
	return Subject{"topic", journal.AllowedTopics, journal.DeniedTopics, (*config.Flow).RouteTopic}
}

// Groups is the subject of the group lists.
func Groups() Subject {
	return Subject{"group", journal.AllowedGroups, journal.DeniedGroups, (*config.Flow).RouteGroup}
}

// Edit is patterns to put on the lists and to take off them.
type Edit struct{ Allow, Unallow, Deny, Undeny []string }

// String spells the edit in the flags that make it.
func (e Edit) String() string {
	var flags []string
	for i, patterns := range [][]string{e.Allow, e.Unallow, e.Deny, e.Undeny} {
		if len(patterns) > 0 {
			flags = append(flags, []string{"--add", "--remove", "--add-blacklist", "--remove-blacklist"}[i]+" "+strings.Join(patterns, ","))
		}
	}
	return strings.Join(flags, " ")
}

// Lists are a flow's live lists of one subject.
type Lists struct {
	Source    string   `json:"source"`
	Target    string   `json:"target"`
	Whitelist []string `json:"whitelist"`
	Blacklist []string `json:"blacklist"`
	Warnings  []string `json:"warnings,omitempty"` // where an edit does not do what it seems to
}

// SplitPatterns splits lists of patterns at commas, but not at those within {1,3} or [a,b].
func SplitPatterns(values []string) (patterns []string) {
	for _, value := range values {
		depth, start := 0, 0
		for i := 0; i < len(value); i++ {
			switch c := value[i]; {
			case c == '\\':
				i++
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth = max(depth-1, 0)
			case c == ',' && depth == 0:
				patterns, start = append(patterns, strings.TrimSpace(value[start:i])), i+1
			}
		}
		patterns = append(patterns, strings.TrimSpace(value[start:]))
	}
	return patterns
}

// Check refuses an edit that is wrong whatever the lists hold.
func (e Edit) Check() error {
	for _, pattern := range slices.Concat(e.Allow, e.Unallow, e.Deny, e.Undeny) {
		switch {
		case pattern == "":
			return refusal(problem.Config, "a pattern is empty", "give names or Java regular expressions, with commas between them")
		case len(pattern) > maxPatternBytes:
			return refusal(problem.Config, fmt.Sprintf("a pattern has %d bytes, over the limit of %d", len(pattern), maxPatternBytes), "give it as several, with commas between them")
		}
	}
	if n := max(len(e.Allow), len(e.Deny)); n > maxListEntries {
		return tooLong(n)
	}
	for _, pair := range [][2][]string{{e.Allow, e.Unallow}, {e.Deny, e.Undeny}} {
		if at := slices.IndexFunc(pair[0], func(pattern string) bool { return slices.Contains(pair[1], pattern) }); at >= 0 {
			return refusal(problem.Config, fmt.Sprintf("%q is both added to a list and removed from it", pair[0][at]), "give it once")
		}
	}
	if _, err := config.CompileLists(e.Allow, e.Deny); err != nil {
		return refusal(problem.Config, err.Error(), "give a name, or a Java regular expression that matches whole names, such as orders.*")
	}
	return nil
}

func tooLong(entries int) error {
	return refusal(problem.Config, fmt.Sprintf("a list would have %d entries, over the limit of %d", entries, maxListEntries), "let one pattern cover several names")
}

// Edit changes the lists, and returns them. The zero Edit only reads.
func (o Orders) Edit(ctx context.Context, subject Subject, edit Edit) (Lists, error) {
	if err := edit.Check(); err != nil {
		return Lists{}, err
	}
	lists, orders := edit.apply(subject, o.flow.Journal.Controls().Lists)
	if n := max(len(lists.Whitelist), len(lists.Blacklist)); n > maxListEntries {
		return Lists{}, tooLong(n)
	}
	lists.Source, lists.Target = o.flow.Source, o.flow.Target
	compiled, err := config.CompileLists(lists.Whitelist, lists.Blacklist)
	if err == nil {
		lists.Warnings = append(lists.Warnings, o.surprises(subject, edit, compiled)...)
		if subject.allow == journal.AllowedTopics && len(orders) > 0 {
			if err := o.refuseCycle(ctx, edit, compiled); err != nil {
				return Lists{}, err
			}
		}
	} else {
		lists.Warnings = append(lists.Warnings, err.Error()+"; the flow does not run until it is removed")
	}
	return lists, o.store(ctx, subject.noun+"s", edit.String(), orders...)
}

// apply returns the lists after the edit, and the journal records that make it.
func (e Edit) apply(subject Subject, stored map[journal.List][]string) (lists Lists, orders []journal.Record) {
	change := func(list journal.List, name string, add, remove []string) []string {
		entries := append(append([]string{}, stored[list]...), add...)
		for _, pattern := range remove {
			if !slices.Contains(entries, pattern) {
				lists.Warnings = append(lists.Warnings, fmt.Sprintf("%q is not on the %s", pattern, name))
				continue
			}
			orders = append(orders, journal.ListEntry{List: list, Pattern: pattern})
		}
		for _, pattern := range add {
			orders = append(orders, journal.ListEntry{List: list, Pattern: pattern, Listed: true})
		}
		slices.Sort(entries)
		return slices.DeleteFunc(slices.Compact(entries), func(pattern string) bool { return slices.Contains(remove, pattern) })
	}
	lists.Blacklist = change(subject.deny, "blacklist", e.Deny, e.Undeny)
	lists.Whitelist = change(subject.allow, "whitelist", e.Allow, e.Unallow)
	// A worker may read part of an edit. Whatever narrows the copy goes first, so that nothing slips through.
	slices.SortStableFunc(orders, func(a, b journal.Record) int { return widens(a, subject) - widens(b, subject) })

	return lists, orders
}

func widens(order journal.Record, subject Subject) int {
	if entry := order.(journal.ListEntry); entry.Listed == (entry.List == subject.allow) {
		return 1
	}
	return 0
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)

// surprises tells of names that end up the opposite of what an edit suggests.
func (o Orders) surprises(subject Subject, edit Edit, lists config.Lists) (warnings []string) {
	for _, name := range edit.Allow {
		if route := subject.route(&o.flow.Flow, name, lists); plainName.MatchString(name) && !route.Copied {
			warnings = append(warnings, fmt.Sprintf("%s %s is still not copied: %s", subject.noun, name, route.Rule))
		}
	}
	for _, name := range slices.Concat(edit.Unallow, edit.Deny) {
		if route := subject.route(&o.flow.Flow, name, lists); plainName.MatchString(name) && route.Copied {
			warnings = append(warnings, fmt.Sprintf("%s %s is still copied: %s", subject.noun, name, route.Rule))
		}
	}
	return warnings
}

// otherFlowPatience is how long an edit waits for the lists of the file's other flows.
const otherFlowPatience = 3 * time.Second

// refuseCycle refuses lists that would close a ring, with the file's other flows and such of their lists
// as can be read. The flows themselves block a ring that it cannot see. They block a second route too, which
// a mesh has to pass through if a topic is added to one flow after another.
func (o Orders) refuseCycle(ctx context.Context, edit Edit, lists config.Lists) error {
	if len(o.flow.File.AllFlows) < 3 || !slices.ContainsFunc(o.flow.File.AllFlows, flow.HidesOrigin) {
		return nil
	}
	live := map[string]flow.LiveFacts{}
	var mu sync.Mutex
	parallel.Each(o.flow.File.AllFlows, len(o.flow.File.AllFlows), func(_ int, settings config.Flow) {
		theirs := o.listsOf(ctx, settings)
		mu.Lock()
		defer mu.Unlock()
		live[settings.Name()] = flow.LiveFacts{Lists: theirs}
	})
	findRing := func() error {
		if err := flow.CheckTopology(o.flow.File.AllFlows, live); !errors.Is(err, topology.ErrSecondRoute) {
			return err
		}
		return nil
	}
	if findRing() != nil {
		return nil // the edit may be a step toward mending it
	}
	live[o.flow.Name()] = flow.LiveFacts{Lists: lists, Topics: slices.DeleteFunc(slices.Concat(edit.Deny, edit.Undeny, edit.Unallow), func(name string) bool { return !plainName.MatchString(name) })}
	return findRing()
}

// listsOf returns another flow's live topic lists, or none if they cannot be read in time.
func (o Orders) listsOf(ctx context.Context, settings config.Flow) config.Lists {
	other := flow.New(o.flow.File, settings, o.flow.Log)
	defer other.Close()
	if other.Connect(flow.Producer) == nil {
		ctx, cancel := other.To.Logs.Client.WithTimeout(ctx, otherFlowPatience)
		defer cancel()
		_ = other.ReadJournal(ctx)
	}
	lists, _ := other.Journal.TopicLists()
	return lists
}
