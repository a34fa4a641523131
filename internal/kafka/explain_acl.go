package kafka

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/problem"
)

// Need is the right that a request needs, in the words of kafka-acls.
type Need struct {
	Operation string // Read, Write, Create, Describe, DescribeConfigs, ...
	Resource  string // Topic, Group, Cluster or TransactionalId
	Name      string // empty for Cluster
	Prefix    bool   // the name is only a prefix
}

func deniedResource(code *kerr.Error) string {
	switch code {
	case kerr.TopicAuthorizationFailed:
		return "Topic"
	case kerr.GroupAuthorizationFailed:
		return "Group"
	case kerr.ClusterAuthorizationFailed:
		return "Cluster"
	case kerr.TransactionalIDAuthorizationFailed:
		return "TransactionalId"
	default:
		return ""
	}
}

// on keeps what is known to be true of a denial on the given kind of resource: a request may need
// rights on several kinds, as a commit does on a group and on its topics.
func (n Need) on(resource string) Need {
	switch {
	case strings.EqualFold(n.Resource, resource):
		return Need{Operation: n.Operation, Resource: resource, Name: n.Name, Prefix: n.Prefix}
	case resource == "Cluster" && n.Operation == "Write":
		return OnCluster("IdempotentWrite")
	default:
		return Need{Operation: n.Operation, Resource: resource}
	}
}

func (n Need) subject() string {
	switch {
	case n.Resource == "Cluster":
		return "the cluster"
	case n.Name == "":
		return "a " + strings.ToLower(n.Resource)
	default:
		return strings.ToLower(n.Resource) + " " + n.Name
	}
}

// Flags name the resource for kafka-acls.
func (n Need) Flags() string {
	resource := "--cluster"
	if n.Resource != "Cluster" {
		flag := strings.Replace(strings.ToLower(n.Resource), "transactionalid", "transactional-id", 1)
		resource = "--" + flag + " " + ShellWord(cmp.Or(n.Name, "NAME"))
	}
	if n.Prefix {
		resource += " --resource-pattern-type prefixed"
	}
	return resource
}

func (c *Client) explainDenial(need Need) problem.Problem {
	cause := fmt.Sprintf("%s denies %s on %s", c.name(), cmp.Or(need.Operation, "access"), need.subject())
	if _, byACL := c.ACLPrincipal(); !byACL {
		return newProblem(problem.Denied, cause, "allow the matching kafka-cluster action in the IAM policy")
	}
	return newProblem(problem.Denied, cause,
		fmt.Sprintf("grant it with: kafka-acls --add --allow-principal %s --operation %s %s",
			ShellWord("User:"+c.principal()), cmp.Or(need.Operation, "OPERATION"), need.Flags()))
}

// principal is the name that a broker with default mapping rules knows this client by.
func (c *Client) principal() string {
	if c.mechanism != nil {
		return cmp.Or(c.mechanism.user(), "NAME")
	}
	if c.dialer.keys != nil {
		return cmp.Or(c.dialer.keys.subject(), "ANONYMOUS")
	}
	return "ANONYMOUS"
}

// ShellWord quotes text so that it stays one word when pasted into a shell.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:=,@/"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// OnTopic is the right to an operation on a topic.
func OnTopic(operation, name string) Need {
	return Need{Operation: operation, Resource: "Topic", Name: name}
}

// OnGroup is the right to an operation on a group.
func OnGroup(operation, name string) Need {
	return Need{Operation: operation, Resource: "Group", Name: name}
}

// OnCluster is the right to an operation on the cluster.
func OnCluster(operation string) Need { return Need{Operation: operation, Resource: "Cluster"} }
