package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/config/pattern"
)

const renamePrefix = "kferry.rename."

// Rename gives the topics that match a pattern another name on the target.
type Rename struct {
	Key string // kferry.rename.<name>
	pattern.Rewrite
}

// renameRules returns the flow's own rules and then the top-level ones, each in the file's order.
func (r flowReader) renameRules() []Rename {
	const maxRules = 1000
	var keys []string
	for _, prefix := range []string{r.own(""), ""} {
		for _, e := range r.renames {
			name, inScope := strings.CutPrefix(e.key, prefix)
			if _, known := knownKeys().find(name); !inScope || !known || !strings.HasPrefix(name, renamePrefix) {
				continue
			}
			if rule := name[:strings.LastIndexByte(name, '.')]; !slices.Contains(keys, rule) {
				keys = append(keys, rule)
			}
			if len(keys) > maxRules {
				r.refuse(e, fmt.Sprintf("is past the limit of %d rename rules in a flow", maxRules), "let one rule cover several topics, with groups")
				return nil
			}
		}
	}
	var rules []Rename
	for _, rule := range keys {
		from, to := r.get(rule+".pattern"), r.get(rule+".replacement")
		if trim(from.value) == "" || trim(to.value) == "" {
			r.refuse(cmp.Or(r.peek(from.key, to.key), from), "is half a rule", "set both "+rule+".pattern and "+rule+".replacement")
			return nil
		}
		if rules = append(rules, Rename{Key: rule, Rewrite: r.rewrite(from, to)}); r.err != nil {
			return nil
		}
	}
	r.refuseFixedNames(rules)
	return rules
}

func (r *reader) rewrite(from, to *entry) pattern.Rewrite {
	r.warnOfBackslash(from)
	rewrite, err := pattern.CompileRewrite(trim(from.value), trim(to.value))
	switch {
	case err == nil:
	case from.provided() || to.provided():
		r.refuse(from, "and its replacement make no valid rule", patternRemedy)
	default:
		r.fail(from.place()+": "+err.Error(), patternRemedy)
	}
	return rewrite
}

// MayRename reports whether a copy can get another name than the policy's.
func (f *Flow) MayRename() bool {
	return len(f.Renames) > 0 || slices.ContainsFunc(f.Connectors(), func(c SourceConnector) bool {
		return c.Policy != f.Policy || slices.ContainsFunc(c.Transforms, func(t Transform) bool { return t.Router != nil })
	})
}

// naming is a copy's name, and what its records go through.
type naming struct {
	transformed
	by string // what has changed the name, or has failed
}

// nameOnTarget applies the policy or a rename rule, and then the transforms.
func (f *Flow) nameOnTarget(connector SourceConnector, topic string) (n naming, err error) {
	name := connector.Policy.RemoteTopic(f.SourceAlias, topic)
	for _, rename := range f.Renames {
		renamed, ok, err := rename.Apply(topic)
		if err != nil {
			return naming{by: rename.Key}, err
		}
		if ok {
			name, n.by = renamed, rename.Key
			break
		}
	}
	if f.Policy.IsHeartbeat(topic) {
		connector.Transforms = nil
	}
	if n.transformed, err = applyTransforms(connector.Transforms, name); err != nil || n.name != name {
		n.by = "transforms"
	}
	return n, err
}

// refuseFixedNames refuses what is wrong whatever the topics are. Collisions finds the rest.
func (r flowReader) refuseFixedNames(rules []Rename) {
	byName := map[string]Rename{}
	for _, rule := range rules {
		if strings.ContainsAny(rule.Replacement, `$\`) {
			continue
		}
		e := r.peek(r.spellings(rule.Key + ".replacement")...)
		r.topicName(e)
		if other, taken := byName[rule.Replacement]; taken && other.Pattern != rule.Pattern {
			r.refuse(e, fmt.Sprintf("makes %s and %s collide: both would be %s", quoteName(other.Pattern), quoteName(rule.Pattern), quoteName(e.raw)),
				"give each topic a name of its own")
		}
		byName[rule.Replacement] = rule
	}
}

// linkReverseFlows shows each flow that renames topics, or keeps their names, the flow that runs the other way.
func linkReverseFlows(flows []Flow) {
	unlinked := slices.Clone(flows)
	for i, flow := range flows {
		back := slices.IndexFunc(unlinked, func(f Flow) bool { return f.Source == flow.Target && f.Target == flow.Source })
		if back >= 0 && (flow.MayRename() || flow.Policy.Identity) {
			flows[i].reverse = &unlinked[back]
		}
	}
}

// bounces reports whether a renamed topic would come back under a new name and be copied again. Each
// round would then create two more topics.
func (f *Flow) bounces(name, renamed string) bool {
	if f.reverse == nil {
		return false
	}
	back := f.reverse.RouteTopic(renamed, Lists{})
	alone := *f
	alone.reverse = nil
	return back.Copied && back.Target != name && alone.RouteTopic(back.Target, Lists{}).Copied
}

// Collision is a set of source topics of one flow that would share a name on the target.
type Collision struct {
	Target  string
	Sources []string
}

// Err describes the collision as a *problem.Problem.
func (c Collision) Err() error {
	return refusal(fmt.Sprintf("topics %s collide: each would be %q on the target, so none of them is copied", strings.Join(c.Sources, ", "), c.Target),
		"change the kferry.rename rules or the RegexRouter, or exclude all but one")
}

// Collisions finds the names that collide among a source's topics. None of them may be copied.
func (f *Flow) Collisions(names []string, live Lists) []Collision {
	if !f.MayRename() {
		return nil // neither policy gives two topics one name
	}
	byTarget := map[string][]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if route := f.RouteTopic(name, live); route.Copied {
			byTarget[route.Target] = append(byTarget[route.Target], name)
		}
	}
	var collisions []Collision
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		if sources := byTarget[target]; len(sources) > 1 {
			collisions = append(collisions, Collision{Target: target, Sources: sources})
		}
	}
	return collisions
}
