package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/pattern"
)

const workerGroupPrefix = "kferry-"

// Filter passes the names that Include matches and Exclude does not. The zero value passes none.
type Filter struct {
	Include, Exclude pattern.List
}

// NewFilter compiles Java regular expressions.
func NewFilter(include, exclude []string) (Filter, error) {
	lists, err := CompileLists(include, exclude)
	return Filter{Include: lists.Allow, Exclude: lists.Deny}, err
}

// Passes reports whether name passes. One on which a pattern runs too long does not.
func (f Filter) Passes(name string) bool { return f.route("", name, Lists{}).Copied }

// Lists are a flow's live allow and deny lists, of topics or of groups. The zero value has no entries.
type Lists struct {
	Allow, Deny pattern.List
}

// CompileLists compiles live lists. Unlike those of a file, each entry stands alone.
func CompileLists(allow, deny []string) (Lists, error) {
	allowed, err := pattern.CompileEach(allow)
	if err != nil {
		return Lists{}, err
	}
	denied, err := pattern.CompileEach(deny)
	return Lists{Allow: allowed, Deny: denied}, err
}

// Route is what becomes of a topic or a group, and why.
type Route struct {
	Copied bool
	Target string // the name on the target, if copied
	Rule   string // for people
	// Err is a *problem.Problem if the name is left out because the settings fail on it: a pattern
	// ran too long, or the name on the target would be illegal. Callers report it.
	Err error
}

// Rename gives the topics that match a pattern another name on the target.
type Rename struct {
	Key string // the rule's key in the file
	pattern.Rewrite
}

// RouteTopic decides a source topic.
func (f Flow) RouteTopic(name string, live Lists) Route {
	switch {
	case strings.HasPrefix(name, ownTopicPrefix) || name == MetaTopic:
		return Route{Rule: "kferry's own topics are never copied"}
	case f.Policy.IsInternal(name):
		return Route{Rule: "internal topics are never copied"}
	case f.Before4 && f.Policy.WasInternal(name):
		return Route{Rule: "internal to MirrorMaker 2 before 4.0, which a file with *.blacklist keys is for"}
	case f.Policy.IsCycle(f.SourceAlias, f.TargetAlias, name):
		return Route{Rule: fmt.Sprintf("a cycle: by its name it came from %q", f.TargetAlias)}
	}
	target := f.Policy.RemoteTopic(f.SourceAlias, name)
	if f.Policy.IsHeartbeat(name) && f.CopyHeartbeats {
		return Route{Copied: true, Target: target, Rule: "heartbeat topics bypass the filters"}
	}
	route := f.Topics.route("topics", name, live)
	if !route.Copied {
		return route
	}
	route.Target = target
	for _, rename := range f.Renames {
		renamed, ok, err := rename.Apply(name)
		if err != nil {
			return failedRoute(rename.Key, err)
		}
		if ok {
			route.Target, route.Rule = renamed, route.Rule+", renamed by "+rename.Key
			break
		}
	}
	if fault := f.targetFault(route.Target); fault != "" {
		cause := fmt.Sprintf("topic %q would be %q on %s, which %s", name, route.Target, f.Target, fault)
		return Route{Rule: cause, Err: refusal(cause, "exclude it, or give it another name with a kferry.rename rule")}
	}
	return route
}

func (f Flow) targetFault(name string) string {
	if strings.HasPrefix(name, ownTopicPrefix) || name == MetaTopic || strings.HasPrefix(name, "__") && len(f.Renames) > 0 {
		return "is reserved"
	}
	return topicNameFault(name)
}

// topicNameFault says why Kafka would refuse a topic name, or is empty.
func topicNameFault(name string) string {
	const maxLength = 249
	switch {
	case name == "" || name == "." || name == "..":
		return "is no topic name"
	case len(name) > maxLength:
		return fmt.Sprintf("is over Kafka's %d characters", maxLength)
	case strings.ContainsFunc(name, illegalInTopic):
		return "has a character other than a-z, A-Z, 0-9, '.', '_' and '-'"
	}
	return ""
}

func illegalInTopic(r rune) bool {
	legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
	return !legal
}

// RouteGroup decides a consumer group of the source.
func (f Flow) RouteGroup(name string, live Lists) Route {
	// Workers' groups are not consumer groups, so those of other flows never have offsets to sync.
	if name == f.WorkerGroup() || name == workerGroupPrefix+f.Target {
		return Route{Rule: "kferry's own groups are never synced"}
	}
	route := f.Groups.route("groups", name, live)
	if route.Copied {
		route.Target = name
	}
	return route
}

func (f Filter) route(key, name string, live Lists) Route {
	for _, step := range [...]struct {
		list   pattern.List
		name   string
		suffix string
		copied bool
	}{
		{f.Exclude, key, ".exclude", false},
		{live.Deny, "the live deny list", "", false},
		{f.Include, key, "", true},
		{live.Allow, "the live allow list", "", true},
	} {
		entry, ok, err := step.list.Match(name)
		if err != nil {
			return failedRoute(step.name+step.suffix, err)
		}
		if ok {
			return Route{Copied: step.copied, Rule: "matches " + entry + " in " + step.name + step.suffix}
		}
	}
	return Route{Rule: "matches nothing in " + key}
}

func failedRoute(where string, err error) Route {
	cause := where + ": " + err.Error()
	return Route{Rule: cause, Err: refusal(cause, "simplify the pattern; nested repeats such as (a+)+ are the usual cause")}
}

// Collision is a set of source topics of one flow that would share a name on the target.
type Collision struct {
	Target  string
	Sources []string
}

// Err describes the collision as a *problem.Problem.
func (c Collision) Err() error {
	return refusal(fmt.Sprintf("topics %s would all be %q on the target, so none of them is copied", strings.Join(c.Sources, ", "), c.Target),
		"change the kferry.rename rules, or exclude all but one")
}

// Collisions finds the names that collide among a source's topics. None of them may be copied.
func (f Flow) Collisions(names []string, live Lists) []Collision {
	if len(f.Renames) == 0 && !f.Policy.Identity {
		return nil
	}
	byTarget := map[string][]string{}
	for _, name := range names {
		if route := f.RouteTopic(name, live); route.Copied && !slices.Contains(byTarget[route.Target], name) {
			byTarget[route.Target] = append(byTarget[route.Target], name)
		}
	}
	maps.DeleteFunc(byTarget, func(_ string, sources []string) bool { return len(sources) < 2 })
	var collisions []Collision
	for target, sources := range byTarget {
		slices.Sort(sources)
		collisions = append(collisions, Collision{Target: target, Sources: sources})
	}
	slices.SortFunc(collisions, func(a, b Collision) int { return cmp.Compare(a.Target, b.Target) })
	return collisions
}
