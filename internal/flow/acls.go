package flow

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
)

// ACLOf returns a rule as a request states it.
func ACLOf(r journal.Rule) kafka.ACL {
	return kafka.ACL{
		Resource: kmsg.ACLResourceType(r.Resource), Name: r.Name, Prefixed: r.Prefixed,
		Principal: r.Principal, Host: r.Host, Operation: kmsg.ACLOperation(r.Operation), Deny: r.Deny,
	}
}

// ListRules returns a cluster's ACLs on one type of resource, which may be any.
func ListRules(ctx context.Context, client *kafka.Client, resource kmsg.ACLResourceType) (rules []journal.Rule, err error) {
	listed, err := client.ACLs(ctx, resource, nil)
	for _, a := range listed {
		acl := journal.ACL{Principal: a.Principal, Host: a.Host, Operation: int8(a.Operation), Deny: a.Deny}
		rules = append(rules, journal.Rule{Resource: int8(a.Resource), Name: a.Name, Prefixed: a.Prefixed, ACL: acl})
	}
	return rules, err
}

// Fences returns the ACLs that stop writes on the source or on the target, as of the journal's last read.
func (f *Flow) Fences(onTarget bool) []journal.Fence {
	return slices.DeleteFunc(store.Get(f.Journal, journal.All[journal.Fence]), func(fence journal.Fence) bool { return fence.OnTarget != onTarget })
}
