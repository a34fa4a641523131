// Package grants moves applications' access: their ACLs of every type and their quotas, the write rights that a
// move gives, and the fence that stops writes on the cluster they leave. Package access decides, and this one
// asks and tells the clusters.
package grants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/catalog"
)

// Report is how the target stands on what the source's applications need.
type Report struct {
	comparison access.Comparison
	ACLs       []access.Item
	// Unknown says why the ACLs could not be compared, though the target enforces them.
	Unknown  error
	Enforced bool    // the target has an authorizer
	Logins   []Login // that the target lacks
}

// Login is a SCRAM password.
type Login struct {
	User      string `json:"user"`
	Mechanism string `json:"mechanism"`
}

// Comparer compares a flow's clusters. It is not safe for concurrent use.
type Comparer struct {
	Flow *flow.Flow
	// Neighbour, if set, is the journal of the flow the other way, which knows of fences too.
	Neighbour *store.Store

	superUser *bool // nil until it has mattered: finding out can put a denial in the brokers' logs
}

// Compare compares ACLs and SCRAM users, given the topics that are copied.
func (c *Comparer) Compare(ctx context.Context, mirrors []flow.Mirror) (report Report, err error) {
	f := c.Flow
	target, targetErr := flow.ListRules(ctx, f.To.Admin, kmsg.ACLResourceTypeAny)
	source, sourceErr := flow.ListRules(ctx, f.From.Admin, kmsg.ACLResourceTypeAny)
	for _, err := range []error{sourceErr, targetErr} {
		if err != nil && !kafka.HasNoACLs(err) && !problem.Is(err, problem.Denied) {
			return report, err
		}
	}
	report.Enforced = !kafka.HasNoACLs(targetErr)
	if report.comparison, err = c.comparison(ctx, mirrors, source, target); err != nil {
		return report, err
	}
	switch {
	case !report.Enforced:
	case kafka.HasNoACLs(sourceErr):
		report.Unknown = fmt.Errorf("%s has no authorizer, so there are no ACLs to go by", f.Source)
	case sourceErr != nil || targetErr != nil:
		report.Unknown = cmp.Or(sourceErr, targetErr)
	default:
		report.ACLs = report.comparison.Items()
	}
	if !problem.Is(sourceErr, problem.Denied) && !problem.Is(targetErr, problem.Denied) { // it takes the same right
		report.Logins, err = c.missingLogins(ctx, report.comparison)
	}
	return report, err
}

func (c *Comparer) comparison(ctx context.Context, mirrors []flow.Mirror, source, target []access.Rule) (comparison access.Comparison, err error) {
	f := c.Flow
	// After the listings, since a fence is on record before it exists.
	if err := cmp.Or(f.Journal.Sync(ctx), c.Neighbour.Sync(ctx)); err != nil {
		return comparison, err
	}
	lists, err := f.Journal.TopicLists()
	if err != nil {
		return comparison, err
	}
	comparison = access.Comparison{
		Source: without(source, rulesOf(f.Fences(false))), Target: without(target, FencesOnTarget(f, c.Neighbour)),
		Saved: store.Get(f.Journal, journal.All[journal.Grant]),
		Route: func(topic string) string { return f.RouteTopic(topic, lists).CopyName() },
	}
	for client := range f.Clients {
		comparison.Logins = append(comparison.Logins, client.Principal())
	}
	for _, m := range mirrors {
		if !f.Policy.IsHeartbeat(m.Name) {
			comparison.Topics = append(comparison.Topics, m.Name)
		}
	}
	slices.Sort(comparison.Topics)
	if c.superUser == nil && slices.ContainsFunc(source, func(r access.Rule) bool { return r.Deny && r.Principal == "User:*" }) {
		_, superUser, err := catalog.Baseline(ctx, target, f.To.Admin, f.To.Logs.Client)
		if err != nil {
			return comparison, err
		}
		c.superUser = &superUser
	}
	comparison.SuperUser = c.superUser != nil && *c.superUser
	return comparison, nil
}

func without(rules, unwanted []access.Rule) []access.Rule {
	return slices.DeleteFunc(slices.Clone(rules), access.RulesOf(unwanted).Has)
}

// staysBehind returns the test of a user who is kferry, or has ACLs of which none is wanted on the target.
func staysBehind(comparison access.Comparison) func(user string) bool {
	behind := map[string]bool{}
	for _, r := range comparison.Source {
		behind[r.Principal] = behind[r.Principal] || !r.Deny
	}
	for _, w := range comparison.Wants() {
		behind[w.Principal] = behind[w.Principal] && w.Deny
	}
	return func(user string) bool {
		return behind["User:"+user] || slices.Contains(comparison.Logins, "User:"+user)
	}
}

func (c *Comparer) missingLogins(ctx context.Context, comparison access.Comparison) (missing []Login, err error) {
	source, err := c.Flow.From.Admin.SCRAMUsers(ctx)
	if err != nil || len(source) == 0 {
		return nil, unlessUnanswerable(err)
	}
	target, err := c.Flow.To.Admin.SCRAMUsers(ctx)
	if err != nil || target == nil {
		return nil, unlessUnanswerable(err)
	}
	behind := staysBehind(comparison)
	for _, user := range slices.Sorted(maps.Keys(source)) {
		for _, mechanism := range source[user] {
			if !behind(user) && !slices.Contains(target[user], mechanism) {
				missing = append(missing, Login{user, mechanism})
			}
		}
	}
	return missing, nil
}

// unlessUnanswerable drops the refusal of a cluster that keeps its users elsewhere, as managed ones do.
func unlessUnanswerable(err error) error {
	if code, answered := errors.AsType[*kerr.Error](err); answered && !code.Retriable {
		return nil
	}
	return err
}

// Shortfalls returns the facts for the verdict. groups are those of the source.
func (r Report) Shortfalls(settings config.Flow, groups []string) (all []readiness.Shortfall) {
	// Whoever turns ACL sync off sees to access in another way.
	if r.Unknown != nil && settings.SyncTopicACLs.Enabled {
		all = append(all, readiness.Shortfall{Example: problem.From(r.Unknown).Cause})
	}
	byPrincipal := map[string]readiness.Shortfall{}
	for _, item := range r.ACLs {
		if s := byPrincipal[item.Principal]; item.IsShort() && (!item.Deny || item.State == access.Obstacle) {
			s.Rights++
			if s.Example == "" && item.State == access.Obstacle {
				s.Example = "what is taken by the " + access.Describe(item.Rule)
			}
			s.Example = cmp.Or(s.Example, access.Describe(item.Rule))
			byPrincipal[item.Principal] = s
		}
	}
	for _, login := range r.Logins {
		s := byPrincipal["User:"+login.User]
		s.Login = login.Mechanism
		byPrincipal["User:"+login.User] = s
	}
	for _, principal := range slices.Sorted(maps.Keys(byPrincipal)) {
		s := byPrincipal[principal]
		s.Principal = principal
		s.Groups, s.Topics = r.comparison.Uses(principal, groups)
		all = append(all, s)
	}
	return all
}
