// Package access decides which ACLs a copy gets, so that nobody can do more on it than on its source.
// It is pure: package catalog gathers the facts and sends the requests.
//
// Every ACL that kferry makes is literal, on the name of one copy. Carrying a prefix or a wildcard as
// such would take fewer ACLs, but would reach topics that are no copies, and cannot follow a rename.
package access

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/journal"
)

// ACL allows or denies an operation to a principal at a host.
type ACL = journal.ACL

const (
	anyone   = "User:*"
	anywhere = "*"
	anyTopic = "*"

	all             = int8(kmsg.ACLOperationAll)
	read            = int8(kmsg.ACLOperationRead)
	write           = int8(kmsg.ACLOperationWrite)
	create          = int8(kmsg.ACLOperationCreate)
	remove          = int8(kmsg.ACLOperationDelete)
	alter           = int8(kmsg.ACLOperationAlter)
	describe        = int8(kmsg.ACLOperationDescribe)
	describeConfigs = int8(kmsg.ACLOperationDescribeConfigs)
	alterConfigs    = int8(kmsg.ACLOperationAlterConfigs)
)

// Binding is an ACL with the topics that it applies to.
type Binding struct {
	ACL
	Name     string
	Prefixed bool
}

// Rule returns the binding among the ACLs of all types.
func (b Binding) Rule() Rule {
	return Rule{Resource: onTopics, Name: b.Name, Prefixed: b.Prefixed, ACL: b.ACL}
}

func (b Binding) String() string { return Describe(b.Rule()) }

// Index holds a cluster's topic ACLs by the name in their pattern.
type Index map[string][]Binding

// Add puts a binding in the index.
func (x Index) Add(b Binding) { x[b.Name] = append(x[b.Name], b) }

// Remove takes a binding out of the index.
func (x Index) Remove(b Binding) {
	if at := slices.Index(x[b.Name], b); at >= 0 {
		x[b.Name] = slices.Delete(x[b.Name], at, at+1)
	}
}

// On returns the bindings that apply to a topic: by its name, by a prefix of it, or by the wildcard.
func (x Index) On(topic string) []Binding {
	found := filter(x[anyTopic], func(b Binding) bool { return !b.Prefixed })
	for end := 1; end <= len(topic); end++ {
		for _, b := range x[topic[:end]] {
			if b.Prefixed || end == len(topic) {
				found = append(found, b)
			}
		}
	}
	return found
}

// Includes reports whether x has all the bindings of other.
func (x Index) Includes(other Index) bool {
	for name, bindings := range other {
		if slices.ContainsFunc(bindings, func(b Binding) bool { return !slices.Contains(x[name], b) }) {
			return false
		}
	}
	return true
}

// operations returns what an ACL decides. An ALLOW also gives what it implies, which a DENY does not take.
func operations(a ACL) []int8 {
	switch {
	case a.Operation == all:
		return []int8{read, write, create, remove, alter, describe, describeConfigs, alterConfigs}
	case a.Deny:
	case a.Operation == read, a.Operation == write, a.Operation == remove, a.Operation == alter:
		return []int8{a.Operation, describe}
	case a.Operation == alterConfigs:
		return []int8{alterConfigs, describeConfigs}
	}
	return []int8{a.Operation}
}

// request is one operation by a principal at a host. With a wildcard, it stands for all of them.
type request struct {
	principal, host string
	operation       int8
}

func requests(a ACL) []request {
	var decided []request
	for _, operation := range operations(a) {
		decided = append(decided, request{a.Principal, a.Host, operation})
	}
	return decided
}

// within returns the part of r that an ACL applies to, if there is one.
func (r request) within(a ACL) (part request, ok bool) {
	if r.principal == anyone {
		r.principal = a.Principal
	}
	if r.host == anywhere {
		r.host = a.Host
	}
	return r, r.matches(a)
}

// matches reports whether an ACL applies to all of r.
func (r request) matches(a ACL) bool {
	return (a.Principal == anyone || a.Principal == r.principal) && (a.Host == anywhere || a.Host == r.host) &&
		slices.Contains(operations(a), r.operation)
}

func (r request) allowedBy(acls []ACL) bool {
	return slices.ContainsFunc(acls, func(a ACL) bool { return !a.Deny && r.matches(a) })
}

func (r request) deniedBy(acls []ACL) bool {
	return slices.ContainsFunc(acls, func(a ACL) bool { return a.Deny && r.matches(a) })
}

func isDeny(a ACL) bool  { return a.Deny }
func isAllow(a ACL) bool { return !a.Deny }

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without(acls []ACL, unwanted ...[]ACL) []ACL {
	set := setOf(unwanted...)
	return filter(acls, func(a ACL) bool { return !set[a] })
}

func among(acls, others []ACL) []ACL {
	set := setOf(others)
	return filter(acls, func(a ACL) bool { return set[a] })
}

func setOf(lists ...[]ACL) map[ACL]bool {
	set := map[ACL]bool{}
	for _, list := range lists {
		for _, a := range list {
			set[a] = true
		}
	}
	return set
}

// union is sorted, so that equal sets give equal records.
func union(lists ...[]ACL) []ACL {
	acls := slices.Concat(lists...)
	slices.SortFunc(acls, func(a, b ACL) int {
		if a.Deny != b.Deny {
			if a.Deny {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Operation, b.Operation))
	})
	return slices.Compact(acls)
}

func aclsOf(bindings []Binding) []ACL {
	acls := make([]ACL, len(bindings))
	for i, b := range bindings {
		acls[i] = b.ACL
	}
	return union(acls)
}
