package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/journal"
)

// Rule is an ACL on resources of any type.
type Rule = journal.Rule

const (
	onTopics       = int8(kmsg.ACLResourceTypeTopic)
	onGroups       = int8(kmsg.ACLResourceTypeGroup)
	onCluster      = int8(kmsg.ACLResourceTypeCluster)
	onTransactions = int8(kmsg.ACLResourceTypeTransactionalId)

	idempotentWrite = int8(kmsg.ACLOperationIdempotentWrite)
	clusterAction   = int8(kmsg.ACLOperationClusterAction)
)

// Describe puts a rule in words.
func Describe(r Rule) string {
	permission := "ALLOW"
	if r.Deny {
		permission = "DENY"
	}
	resource := strings.ReplaceAll(strings.ToLower(kmsg.ACLResourceType(r.Resource).String()), "_", " ")
	switch {
	case r.Resource == onCluster:
		resource = "the cluster"
	case r.Prefixed:
		resource = "the " + resource + "s with the prefix " + r.Name
	default:
		resource += " " + r.Name
	}
	return fmt.Sprintf("%s %s to %s from host %s on %s", permission, kmsg.ACLOperation(r.Operation), r.Principal, r.Host, resource)
}

func isWildcard(r Rule) bool { return !r.Prefixed && r.Name == anyTopic }

// applies reports whether a rule is about a resource of a type and a name.
func applies(r Rule, resource int8, name string) bool {
	return r.Resource == resource && (isWildcard(r) || r.Name == name || r.Prefixed && strings.HasPrefix(name, r.Name))
}

// spans reports whether a rule is about every resource that another is.
func spans(wide, narrow Rule) bool {
	if narrow.Prefixed || isWildcard(narrow) {
		return wide.Resource == narrow.Resource && (isWildcard(wide) || wide.Prefixed && narrow.Prefixed && strings.HasPrefix(narrow.Name, wide.Name))
	}
	return applies(wide, narrow.Resource, narrow.Name)
}

func decides(a ACL, operation int8) bool {
	return a.Operation == all || slices.Contains(operations(a), operation)
}

// implies reports whether a rule does all that another does.
func implies(wide, narrow Rule) bool {
	return wide.Deny == narrow.Deny && spans(wide, narrow) && decides(wide.ACL, narrow.Operation) &&
		(wide.Principal == anyone || wide.Principal == narrow.Principal) && (wide.Host == anywhere || wide.Host == narrow.Host)
}

// limits reports whether a DENY takes away some of what an ALLOW gives.
func limits(deny, allow Rule) bool {
	either := func(a, b, wildcard string) bool { return a == b || a == wildcard || b == wildcard }
	return deny.Deny && !allow.Deny && (spans(deny, allow) || spans(allow, deny)) && (deny.Operation == all || decides(allow.ACL, deny.Operation)) &&
		either(deny.Principal, allow.Principal, anyone) && either(deny.Host, allow.Host, anywhere)
}

func allowsWrites(r Rule) bool {
	return !r.Deny && (r.Operation == idempotentWrite || (r.Resource == onTopics || r.Resource == onTransactions) && decides(r.ACL, write))
}

// Rules is a set of rules that can be searched by principal.
type Rules map[string][]Rule

// RulesOf returns some rules as a set.
func RulesOf(rules []Rule) Rules {
	set := Rules{}
	for _, r := range rules {
		set.Add(r)
	}
	return set
}

// Add puts a rule in the set.
func (s Rules) Add(r Rule) { s[r.Principal] = append(s[r.Principal], r) }

// Has reports whether this very rule is in the set.
func (s Rules) Has(r Rule) bool { return slices.Contains(s[r.Principal], r) }

// Imply reports whether some rule of the set does all that r does.
func (s Rules) Imply(r Rule) bool {
	does := func(other Rule) bool { return implies(other, r) }
	return slices.ContainsFunc(s[r.Principal], does) || slices.ContainsFunc(s[anyone], does)
}

// WritersOf returns the principals that some rule allows to write to a topic, in order.
func WritersOf(topic string, rules []Rule) (principals []string) {
	for _, r := range rules {
		if applies(r, onTopics, topic) && allowsWrites(r) {
			principals = append(principals, r.Principal)
		}
	}
	slices.Sort(principals)
	return slices.Compact(principals)
}

func compareRules(a, b Rule) int {
	order := cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Operation, b.Operation))
	if order != 0 {
		return order
	}
	return cmp.Compare(Describe(a), Describe(b))
}
