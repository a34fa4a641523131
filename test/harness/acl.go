package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// parseACL reads one such as "DENY READ bob orders". A name that ends in "..." is a prefix. "cluster" and "groups"
// are those resources, and "group:" and "transaction:" begin the names of theirs.
func parseACL(t T, acl string) *kadm.ACLBuilder {
	t.Helper()
	words := strings.Fields(acl)
	operation, err := kmsg.ParseACLOperation(words[1])
	Check(t, err)
	b := kadm.NewACLs().Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
	if words[0] == "DENY" {
		b.Deny("User:" + words[2]).DenyHosts("*")
	} else {
		b.Allow("User:" + words[2]).AllowHosts("*")
	}
	name, prefixed := strings.CutSuffix(words[3], "...")
	if prefixed {
		b.ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	switch kind, rest, _ := strings.Cut(name, ":"); kind {
	case "cluster":
		return b.Clusters()
	case "groups":
		return b.Groups("*")
	case "group":
		return b.Groups(rest)
	case "transaction":
		return b.TransactionalIDs(rest)
	}
	return b.Topics(name)
}

// CreateACLs creates those of a builder, and returns once the brokers go by them.
func (c *Cluster) CreateACLs(t T, acls *kadm.ACLBuilder) {
	t.Helper()
	results, err := c.Admin.CreateACLs(context.Background(), acls)
	Check(t, err)
	for _, result := range results {
		Check(t, result.Err)
	}
	c.Settle(t)
}

// AddACLs creates ACLs such as "ALLOW READ ann orders", in order, and returns once a broker goes by them.
func (c *Cluster) AddACLs(t T, acls ...string) {
	t.Helper()
	for _, acl := range acls {
		results, err := c.Admin.CreateACLs(context.Background(), parseACL(t, acl))
		Check(t, err)
		Check(t, results[0].Err)
		Until(t, acl, func() bool { return c.HasACL(t, acl) })
	}
}

// RemoveACLs undoes AddACLs.
func (c *Cluster) RemoveACLs(t T, acls ...string) {
	t.Helper()
	for _, acl := range acls {
		results, err := c.Admin.DeleteACLs(context.Background(), parseACL(t, acl))
		Check(t, err)
		Check(t, results[0].Err)
		Until(t, "the end of "+acl, func() bool { return !c.HasACL(t, acl) })
	}
}

// HasACL reports whether the cluster lists this very ACL.
func (c *Cluster) HasACL(t T, acl string) bool {
	t.Helper()
	return len(c.DescribeACLs(t, parseACL(t, acl))) > 0
}

// DescribeACLs returns those that a filter matches, in order, as in "DENY READ bob".
func (c *Cluster) DescribeACLs(t T, filter *kadm.ACLBuilder) (acls []string) {
	t.Helper()
	results, err := c.Admin.DescribeACLs(context.Background(), filter)
	Check(t, err)
	for _, result := range results {
		Check(t, result.Err)
		for _, a := range result.Described {
			acls = append(acls, fmt.Sprint(a.Permission, " ", a.Operation, " ", strings.TrimPrefix(a.Principal, "User:")))
		}
	}
	slices.Sort(acls)
	return acls
}
