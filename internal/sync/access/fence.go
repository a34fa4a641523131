package access

import (
	"errors"
	"fmt"
	"slices"
)

// Fencing holds the facts by which writes are stopped on a cluster that applications leave.
//
// A DENY for everyone would be simplest, but Kafka allows no exception to one, so it would stop the flow back
// too. Each principal that may write is therefore denied by name, on each topic.
type Fencing struct {
	Topics  []string
	Rules   []Rule // of the cluster
	Default Default
	Logins  []string // kferry's principals there
	// WritesBack says that a flow writes to the cluster, and is no super user.
	WritesBack bool
	SuperUser  bool // the flow that drains the cluster is one
}

// ErrUnfenceable says that a topic cannot be closed to everyone but kferry.
var ErrUnfenceable = errors.New("no ACL can stop everyone but kferry")

// Plan returns the ACLs to create. The error names a topic for which there are none.
func (f Fencing) Plan() (fence []Rule, err error) {
	existing := RulesOf(f.Rules)
	for _, topic := range f.Topics {
		acls, ok := f.aclsOn(topic)
		if !ok {
			return nil, fmt.Errorf("%w from writing to %s", ErrUnfenceable, topic)
		}
		for _, a := range acls {
			if r := (Rule{Resource: onTopics, Name: topic, ACL: a}); !existing.Imply(r) {
				fence = append(fence, r)
			}
		}
	}
	return fence, nil
}

func (f Fencing) aclsOn(topic string) (acls []ACL, ok bool) {
	denyAll := []ACL{{Principal: anyone, Host: anywhere, Operation: write, Deny: true}}
	guarded := slices.ContainsFunc(f.Rules, func(r Rule) bool { return applies(r, onTopics, topic) })
	switch {
	case !guarded && f.Default == Open:
		// Its first ACL closes it, so everything but writing has to be allowed again.
		for _, operation := range []int8{read, create, remove, alter, alterConfigs} {
			acls = append(acls, ACL{Principal: anyone, Host: anywhere, Operation: operation})
		}
		for _, login := range f.Logins {
			acls = append(acls, ACL{Principal: login, Host: anywhere, Operation: write})
		}
		return acls, true
	case !guarded && f.Default == Unsure:
		return denyAll, f.SuperUser && !f.WritesBack
	}
	writers := WritersOf(topic, f.Rules)
	if slices.Contains(writers, anyone) {
		return denyAll, !f.WritesBack
	}
	for _, principal := range writers {
		if !slices.Contains(f.Logins, principal) {
			acls = append(acls, ACL{Principal: principal, Host: anywhere, Operation: write, Deny: true})
		}
	}
	return acls, true
}

// FlowsAmong returns the principals whose rights on a journal show them to be flows: they may write to it, and
// not merely to every topic.
func FlowsAmong(rules []Rule, journalTopic string) []string {
	return WritersOf(journalTopic, filter(rules, func(r Rule) bool { return !isWildcard(r) }))
}
