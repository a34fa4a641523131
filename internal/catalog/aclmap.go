package catalog

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/config"
)

// acl is one access control entry.
type acl struct {
	resource   kmsg.ACLResourceType
	pattern    kmsg.ACLResourcePatternType
	name       string
	principal  string
	host       string
	operation  kmsg.ACLOperation
	permission kmsg.ACLPermissionType
}

func (a acl) String() string {
	return fmt.Sprintf("%s %s to %s from host %s on %s %s %s", a.permission, a.operation, a.principal, a.host, a.pattern, a.resource, a.name)
}

// mapACLs returns the target's ACLs for a source's, by MirrorMaker 2's rules, and describes those that
// it leaves out. ACLs of topics that are not copied are in neither list.
func mapACLs(source []acl, flow config.Flow, live config.Lists) (mapped map[acl]bool, leftOut []string) {
	mapped = map[acl]bool{}
	for _, a := range source {
		if a.resource != kmsg.ACLResourceTypeTopic {
			leftOut = append(leftOut, a.String()+": not a topic's")
			continue
		}
		if a.pattern != kmsg.ACLResourcePatternTypeLiteral {
			leftOut = append(leftOut, a.String()+": a prefix")
			continue
		}
		route := flow.RouteTopic(a.name, live)
		if a.name == "*" { // no legal name, but mapped as one
			route = config.Route{Copied: flow.Topics.Passes(a.name), Target: flow.Policy.RemoteTopic(flow.SourceAlias, a.name)}
		}
		allows := a.permission == kmsg.ACLPermissionTypeAllow
		switch {
		case !route.Copied:
			continue
		case allows && a.operation == kmsg.ACLOperationWrite:
			leftOut = append(leftOut, a.String()+": only kferry writes to a copy")
			continue
		case allows && a.operation == kmsg.ACLOperationAll:
			leftOut = append(leftOut, a.String()+": narrowed to READ")
			a.operation = kmsg.ACLOperationRead
		}
		a.name = route.Target
		mapped[a] = true
	}
	slices.Sort(leftOut)
	return mapped, leftOut
}
