package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ShareOffset is where a share group starts to deliver on a partition.
type ShareOffset struct {
	kadm.Offset
	// Finished counts the records from there on that are done with, or is negative if the broker does not tell. It is
	// seldom 0: a broker stores a new start only with the next acknowledgement.
	Finished int64
}

// FetchShareOffsets is FetchOffsets for share groups.
func (c *Client) FetchShareOffsets(ctx context.Context, groups []string, visit func(group string, offsets []ShareOffset, err error)) {
	for _, name := range groups { // one at a time, since a denial fails the whole request
		described, err := c.admin.DescribeShareGroupOffsets(ctx, name)
		err = cmp.Or(err, described[name].Err, described[name].Offsets.Error())
		if isAny(err, kerr.GroupIDNotFound, kerr.UnsupportedVersion) { // the second if they are switched off
			err = nil
		}
		visit(name, c.countFinished(ctx, described[name].Offsets), c.explainOnGroup(err, "Describe", name))
	}
}

// countFinished goes by the lag, which leaves such records out.
func (c *Client) countFinished(ctx context.Context, described kadm.ShareOffsets) (offsets []ShareOffset) {
	if len(described) == 0 {
		return nil
	}
	ends, _ := c.admin.ListEndOffsets(ctx, slices.Collect(maps.Keys(described))...) // without an end the count is unknown
	described.Each(func(o kadm.ShareOffset) {
		if o.Err != nil || o.StartOffset < 0 {
			return
		}
		offset := ShareOffset{Offset: kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: o.StartOffset}, Finished: -1}
		if end, listed := ends.Lookup(o.Topic, o.Partition); listed && end.Err == nil && o.Lag >= 0 {
			offset.Finished = max(end.Offset-o.StartOffset-o.Lag, 0)
		}
		offsets = append(offsets, offset)
	})
	return offsets
}

// HasShareGroups reports whether a share group's offsets can be set on the cluster.
func (c *Client) HasShareGroups(ctx context.Context) bool {
	return c.Knows(ctx, kmsg.AlterShareGroupOffsets)
}

// SetShareOffsets sets where a share group that has no members starts to deliver.
func (c *Client) SetShareOffsets(ctx context.Context, group string, offsets []kadm.Offset) error {
	altered, err := c.admin.AlterShareGroupOffsets(ctx, group, kadm.OffsetsList(offsets).Offsets())
	if err = cmp.Or(err, altered.Error()); errors.Is(err, kerr.NonEmptyGroup) {
		return ErrGroupActive
	}
	return c.explainOnGroup(err, "Read", group)
}

// GroupConfigs visits each group with the configs that are set on it, or with the reason why they are not known.
// Brokers before Kafka 4.0 have no such configs.
func (c *Client) GroupConfigs(ctx context.Context, groups []string, visit func(group string, values map[string]string, err error)) {
	for names := range slices.Chunk(groups, TopicsPerRequest) {
		resp, err := c.describeConfigs(ctx, kmsg.ConfigResourceTypeGroupConfig, names, ConfigQuery{})
		if err != nil {
			for _, name := range names {
				visit(name, nil, c.explainOnGroup(err, "DescribeConfigs", name))
			}
			continue
		}
		for _, r := range resp.Resources {
			values := map[string]string{}
			for _, entry := range r.Configs {
				if entry.Source == kmsg.ConfigSourceGroupConfig && entry.Value != nil {
					values[entry.Name] = *entry.Value
				}
			}
			visit(r.ResourceName, values, c.explainOnGroup(BrokerError(r.ErrorCode, r.ErrorMessage), "DescribeConfigs", r.ResourceName))
		}
	}
}

// SetGroupConfigs sets some configs of a group, which need not exist yet.
func (c *Client) SetGroupConfigs(ctx context.Context, group string, values map[string]string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group}
	for name, value := range values {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: &value})
	}
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = append(req.Resources, resource)
	resp, err := req.RequestWith(ctx, c.Client)
	if err == nil && len(resp.Resources) == 1 {
		err = BrokerError(resp.Resources[0].ErrorCode, resp.Resources[0].ErrorMessage)
	}
	return c.explainOnGroup(err, "AlterConfigs", group)
}
