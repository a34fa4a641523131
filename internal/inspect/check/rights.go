package check

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
)

// operationNames spells operations as kafka-acls takes them.
var operationNames = map[kmsg.ACLOperation]string{
	kmsg.ACLOperationRead: "Read", kmsg.ACLOperationWrite: "Write", kmsg.ACLOperationCreate: "Create", kmsg.ACLOperationAlter: "Alter",
	kmsg.ACLOperationDelete: "Delete", kmsg.ACLOperationClusterAction: "ClusterAction",
	kmsg.ACLOperationDescribe: "Describe", kmsg.ACLOperationDescribeConfigs: "DescribeConfigs", kmsg.ACLOperationAlterConfigs: "AlterConfigs",
}

// require reports those of some roles' rights that are denied.
func (c *flowCheck) require(ctx context.Context, roles flow.Role, rights []flow.Right) {
	rights = slices.DeleteFunc(slices.Clone(rights), func(r flow.Right) bool { return r.Role&roles == 0 })
	if c.links[flow.TargetAdmin] != c.links[flow.Producer] {
		for _, r := range rights {
			if r.Operation == kmsg.ACLOperationWrite { // the admin has to see what the producer writes to
				r.Role, r.Operation = flow.TargetAdmin, kmsg.ACLOperationDescribe
				rights = append(rights, r)
			}
		}
	}
	views, err := c.viewTopics(ctx, rights)
	if err != nil {
		c.report(Failed, Reach, "topics", err)
		return
	}
	for _, r := range rights {
		l := c.links[r.Role]
		var denied []string
		switch r.Resource {
		case kmsg.ACLResourceTypeTopic:
			denied = slices.DeleteFunc(slices.Clone(r.Names), func(name string) bool { return !views[l][name].Denies(r.Operation) })
		case kmsg.ACLResourceTypeGroup:
			denied, err = l.DeniedGroups(ctx, l.brokers, r.Operation, r.Names)
			c.report(Failed, Reach, l.Alias, err)
		default:
			if l.ClusterDenies(ctx, r.Operation) {
				denied = []string{""}
			}
		}
		for _, name := range denied {
			c.missing(r, name)
		}
	}
	for _, name := range c.situation.Copies() {
		view, seen := views[c.links[flow.Producer]][name]
		c.atLeastOnce = c.atLeastOnce || seen && view.Denies(kmsg.ACLOperationRead)
	}
}

// viewTopics asks once for each link how it sees the topics that some rights name.
func (c *flowCheck) viewTopics(ctx context.Context, rights []flow.Right) (views map[*link]map[string]kafka.TopicView, err error) {
	names := map[*link][]string{}
	for _, r := range rights {
		if r.Resource == kmsg.ACLResourceTypeTopic {
			names[c.links[r.Role]] = append(names[c.links[r.Role]], r.Names...)
		}
	}
	views = map[*link]map[string]kafka.TopicView{}
	for l, topics := range names {
		if views[l], _, err = l.ViewTopics(ctx, slices.Compact(slices.Sorted(slices.Values(topics)))); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(topics, func(name string) bool { return !views[l][name].Hidden && !views[l][name].Rights.Reported() }) {
			c.warnf(Rights, "", problem.Other, "start a worker, which names any right that it lacks", "%s does not report rights on topics, so they are unchecked", l.Alias)
		}
	}
	return views, nil
}

// missing reports a right that is denied on one resource, with the ACL that would grant it.
func (c *flowCheck) missing(r flow.Right, name string) {
	l, operation := c.links[r.Role], operationNames[r.Operation]
	denial, need := error(kerr.ClusterAuthorizationFailed), kafka.OnCluster(operation)
	switch r.Resource {
	case kmsg.ACLResourceTypeTopic:
		denial, need = kerr.TopicAuthorizationFailed, kafka.OnTopic(operation, name)
	case kmsg.ACLResourceTypeGroup:
		denial, need = kerr.GroupAuthorizationFailed, kafka.OnGroup(operation, name)
	}
	p := *problem.From(l.Explain(denial, need))
	if principal, byACL := l.ACLPrincipal(); byACL {
		c.lacks = append(c.lacks, lack{cluster: l.Alias, bootstrap: c.flow.SettingsOf(r.Role).Bootstrap, principal: principal, Need: need, purpose: r.Purpose, level: levelIf(r.Severity)})
		return
	}
	p.Cause += ", which is needed " + r.Purpose
	c.report(levelIf(r.Severity), Rights, l.Alias+operation+need.Resource+r.Purpose, &p)
}

func (c *flowCheck) missingOnTarget(operation kmsg.ACLOperation, severity flow.Severity, purpose, topic string) {
	c.missing(flow.Right{Role: flow.TargetAdmin, Operation: operation, Resource: kmsg.ACLResourceTypeTopic, Severity: severity, Purpose: purpose}, topic)
}
