package config

import (
	"fmt"
	"strings"

	"github.com/kferry/kferry/internal/config/pattern"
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
	Cycles      map[string]string // why a topic that the clusters show to have been on the target is left out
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
	Target string // the name on the target; set if copied, and if that name is why not
	Rule   string // for people
	// Err is a *problem.Problem if the name is left out because the settings fail on it: a pattern
	// ran too long, or the name on the target would be illegal. Callers report it.
	Err error
}

// CopyName returns the name on the target, or "" if there is no copy.
func (r Route) CopyName() string {
	if r.Copied {
		return r.Target
	}
	return ""
}

// RouteTopic decides a source topic.
func (f *Flow) RouteTopic(name string, live Lists) Route {
	if rule, ok := live.Cycles[name]; ok {
		return Route{Rule: rule}
	}
	return f.routeTopic(name, func() Route { return f.ConnectorOf(name).Topics.route("topics", name, live) })
}

// TargetName returns the name that a source topic gets if the filters pass it, or "" if it can get none.
func (f *Flow) TargetName(name string) string {
	return f.routeTopic(name, func() Route { return Route{Copied: true} }).CopyName()
}

func (f *Flow) routeTopic(name string, filter func() Route) Route {
	switch {
	case IsOwnTopic(name):
		return Route{Rule: "kferry's own topics are never copied"}
	case f.Policy.IsInternal(name):
		return Route{Rule: "internal topics are never copied"}
	case f.Before4 && f.Policy.WasInternal(name):
		return Route{Rule: "internal to MirrorMaker 2 before 4.0, which a file with *.blacklist keys is for"}
	case f.Policy.IsCycle(f.SourceAlias, f.TargetAlias, name), f.prefixedByReverse(name):
		return Route{Rule: fmt.Sprintf("a cycle: by its name it came from %q", f.TargetAlias)}
	case f.Policy.IsHeartbeat(name) && (f.Policy.HasHop(name, f.SourceAlias) || f.Policy.HasHop(name, f.TargetAlias)):
		return Route{Rule: "heartbeats that have been on one of these clusters before would multiply"}
	}
	if f.Policy.IsHeartbeat(name) && f.CopyHeartbeats {
		return Route{Copied: true, Target: f.Policy.RemoteTopic(f.SourceAlias, name), Rule: "heartbeat topics bypass the filters"}
	}
	route := filter()
	if !route.Copied {
		return route
	}
	named, err := f.nameOnTarget(f.ConnectorOf(name), name)
	switch route.Target = named.name; {
	case err != nil:
		return failedRoute(named.by, err)
	case named.dropped:
		return Route{Rule: "a Filter in transforms drops all its records"}
	case named.by != "":
		route.Rule += ", renamed by " + named.by
	}
	if cause := f.secondCopy(name, named); cause != "" {
		return Route{Rule: cause, Err: refusal(cause, "exclude it from one of them: a flow makes one copy of a topic")}
	}
	if fault := f.targetFault(name, route.Target); fault != "" {
		cause := fmt.Sprintf("topic %q would be %q on %s, which %s", name, route.Target, f.Target, fault)
		return Route{Target: route.Target, Rule: cause, Err: refusal(cause, "exclude it, or give it another name with a kferry.rename rule")}
	}
	return route
}

// IsPrefixed reports whether a copy's name says where it came from. An empty alias says nothing.
func (f *Flow) IsPrefixed(topic, target string) bool {
	return f.SourceAlias != "" && target == f.SourceAlias+f.Policy.Separator+topic
}

// prefixedByReverse reports whether a flow that keeps names would send back a copy that the flow the
// other way has prefixed, and would prefix again.
func (f *Flow) prefixedByReverse(name string) bool {
	back := f.reverse
	if back == nil || !f.Policy.Identity || back.Policy.Identity {
		return false
	}
	prefix := back.SourceAlias + back.Policy.Separator
	return prefix != "" && strings.HasPrefix(name, prefix)
}

func (f *Flow) targetFault(name, target string) string {
	renamed := target != f.Policy.RemoteTopic(f.SourceAlias, name)
	switch {
	case IsOwnTopic(target) || renamed && (f.Policy.IsInternal(target) || f.Policy.IsHeartbeat(target)):
		return "is reserved"
	case renamed && f.bounces(name, target):
		return "would be copied back and forth under ever new names"
	}
	return topicNameFault(target)
}

// IsOwnTopic reports whether a topic is one in which kferry keeps its state.
func IsOwnTopic(name string) bool {
	return name == MetaTopic || strings.HasPrefix(name, ownTopicPrefix)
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
func (f *Flow) RouteGroup(name string, live Lists) Route {
	// Workers' groups are not consumer groups, so those of other flows never have offsets to sync.
	if name == f.WorkerGroup() || name == workerGroupPrefix+f.Target {
		return Route{Rule: "kferry's own groups are never synced"}
	}
	route := f.Groups.route("groups", name, live)
	if IsConnectGroup(name) && f.hasDefaultGroupExcludes() {
		// A default is not the user's word, so a live entry that is meant for such groups overrules it.
		if entry, ok, _ := live.Allow.Match(name); ok && strings.Contains(entry, connectGroupPrefix) {
			route = Filter{}.route("groups", name, live)
		}
	}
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
