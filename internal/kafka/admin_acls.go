package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACL is an ACL on the resources of one type, and of one name or prefix.
type ACL struct {
	Resource        kmsg.ACLResourceType
	Name            string
	Prefixed        bool
	Principal, Host string
	Operation       kmsg.ACLOperation
	Deny            bool
}

func (a ACL) pattern() kmsg.ACLResourcePatternType {
	if a.Prefixed {
		return kmsg.ACLResourcePatternTypePrefixed
	}
	return kmsg.ACLResourcePatternTypeLiteral
}

func (a ACL) permission() kmsg.ACLPermissionType {
	if a.Deny {
		return kmsg.ACLPermissionTypeDeny
	}
	return kmsg.ACLPermissionTypeAllow
}

// HasNoACLs reports whether a listing failed because the cluster does not work with Kafka's ACLs.
func HasNoACLs(err error) bool { return isAny(err, kerr.SecurityDisabled, kerr.UnsupportedVersion) }

// ACLs lists the ACLs on a type of resource, which may be any: those of one literal name, or all if name is nil.
func (c *Client) ACLs(ctx context.Context, resource kmsg.ACLResourceType, name *string) (acls []ACL, err error) {
	resp, err := AskAny(ctx, c, func(ctx context.Context) (*kmsg.DescribeACLsResponse, error) {
		req := kmsg.NewPtrDescribeACLsRequest()
		req.ResourceType, req.ResourceName, req.ResourcePatternType = resource, name, kmsg.ACLResourcePatternTypeAny
		req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
		return req.RequestWith(ctx, c.Client)
	})
	if err == nil {
		err = BrokerError(resp.ErrorCode, resp.ErrorMessage)
	}
	if err != nil {
		return nil, c.Explain(err, OnCluster("Describe"))
	}
	for _, r := range resp.Resources {
		for _, a := range r.ACLs {
			acls = append(acls, ACL{
				Resource: r.ResourceType,
				Name:     r.ResourceName, Prefixed: r.ResourcePatternType == kmsg.ACLResourcePatternTypePrefixed,
				Principal: a.Principal, Host: a.Host, Operation: a.Operation, Deny: a.PermissionType != kmsg.ACLPermissionTypeAllow,
			})
		}
	}
	return acls, nil
}

// CreateACLs creates ACLs, and returns the outcome of each. Errors are not explained.
func (c *Client) CreateACLs(ctx context.Context, acls []ACL) (outcomes []error, err error) {
	req := kmsg.NewPtrCreateACLsRequest()
	for _, a := range acls {
		req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: a.Resource, ResourcePatternType: a.pattern(), ResourceName: a.Name,
			Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.permission(),
		})
	}
	resp, err := req.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	for _, result := range resp.Results {
		outcomes = append(outcomes, BrokerError(result.ErrorCode, result.ErrorMessage))
	}
	return outcomes, answersAll(outcomes, acls)
}

// DeleteACLs is the reverse of CreateACLs. Its filters set every field, so each matches one ACL at most.
func (c *Client) DeleteACLs(ctx context.Context, acls []ACL) (outcomes []error, err error) {
	req := kmsg.NewPtrDeleteACLsRequest()
	for _, a := range acls {
		req.Filters = append(req.Filters, kmsg.DeleteACLsRequestFilter{
			ResourceType: a.Resource, ResourcePatternType: a.pattern(), ResourceName: &a.Name,
			Principal: &a.Principal, Host: &a.Host, Operation: a.Operation, PermissionType: a.permission(),
		})
	}
	resp, err := req.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	for _, result := range resp.Results {
		outcome := BrokerError(result.ErrorCode, result.ErrorMessage)
		for _, match := range result.MatchingACLs {
			outcome = cmp.Or(outcome, BrokerError(match.ErrorCode, match.ErrorMessage))
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, answersAll(outcomes, acls)
}

func answersAll(outcomes []error, acls []ACL) error {
	if len(outcomes) != len(acls) {
		return fmt.Errorf("a broker answered for %d of %d ACLs", len(outcomes), len(acls))
	}
	return nil
}
