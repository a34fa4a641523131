package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
)

const aclsPerRequest = 1000

// describeACLs lists a cluster's topic ACLs.
func describeACLs(ctx context.Context, client *kafka.Client) (access.Index, error) {
	rules, err := flow.ListRules(ctx, client, kmsg.ACLResourceTypeTopic)
	if err != nil {
		return nil, err
	}
	return indexOf(rules), nil
}

func indexOf(rules []access.Rule) access.Index {
	index := access.Index{}
	for _, r := range rules {
		if r.Resource == int8(kmsg.ACLResourceTypeTopic) {
			index.Add(access.Binding{ACL: r.ACL, Name: r.Name, Prefixed: r.Prefixed})
		}
	}
	return index
}

// aclEdit is a literal ACL to create or delete on a copy.
type aclEdit struct {
	on  *access.Copy
	acl access.ACL
}

func (e aclEdit) binding() access.Binding { return access.Binding{ACL: e.acl, Name: e.on.Target} }

func aclsOf(edits []aclEdit) (acls []kafka.ACL) {
	for _, e := range edits {
		acls = append(acls, flow.ACLOf(e.binding().Rule()))
	}
	return acls
}

// isRefusal tells an ACL that was not created from one that may yet be, as after a timeout.
func isRefusal(err error) bool {
	refusals := []error{kerr.ClusterAuthorizationFailed, kerr.InvalidRequest, kerr.PolicyViolation, kerr.SecurityDisabled, kerr.UnsupportedVersion}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// mayAlterACLs fails if the cluster is known to deny that. Asking first keeps ACLs that cannot be
// created out of the journal.
func mayAlterACLs(ctx context.Context, client *kafka.Client) error {
	if client.ClusterDenies(ctx, kmsg.ACLOperationAlter) {
		return client.Explain(kerr.ClusterAuthorizationFailed, kafka.OnCluster("Alter"))
	}
	return nil
}
