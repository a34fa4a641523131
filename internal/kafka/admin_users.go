package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// ClientQuotas lists all of the cluster's quotas. Brokers before Kafka 2.6 cannot, and count as having none.
func (c *Client) ClientQuotas(ctx context.Context) (kadm.DescribedClientQuotas, error) {
	if !c.Knows(ctx, kmsg.DescribeClientQuotas) {
		return nil, nil
	}
	quotas, err := c.admin.DescribeClientQuotas(ctx, false, nil)
	return quotas, c.Explain(err, OnCluster("DescribeConfigs"))
}

// SetClientQuotas sets the values that the entries name, and no others.
func (c *Client) SetClientQuotas(ctx context.Context, entries []kadm.AlterClientQuotaEntry) error {
	altered, err := c.admin.AlterClientQuotas(ctx, entries)
	for _, entry := range altered {
		if entry.Err != nil {
			err = cmp.Or(err, fmt.Errorf("%w: %s", entry.Err, entry.ErrMessage))
		}
	}
	return c.Explain(err, OnCluster("AlterConfigs"))
}

// SCRAMUsers returns the mechanisms for which each user has a password. Brokers before Kafka 2.7 cannot tell,
// and the map is then nil.
func (c *Client) SCRAMUsers(ctx context.Context) (map[string][]string, error) {
	if !c.Knows(ctx, kmsg.DescribeUserSCRAMCredentials) {
		return nil, nil
	}
	described, err := c.admin.DescribeUserSCRAMs(ctx)
	users := map[string][]string{}
	for name, user := range described {
		for _, credential := range user.CredInfos {
			users[name] = append(users[name], credential.Mechanism.String())
		}
	}
	return users, c.Explain(err, OnCluster("Describe"))
}

// Knows reports whether a broker of the cluster takes a request. With no answer it is taken to.
func (c *Client) Knows(ctx context.Context, key kmsg.Key) bool {
	resp, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.Client)
	return err != nil || kversion.FromApiVersionsResponse(resp).HasKey(key.Int16())
}
