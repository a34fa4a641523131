package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
)

const (
	groupsPerRequest = 500
	commitsAtOnce    = 32 // a commit takes one group
)

func (c *Client) explainOnGroup(err error, operation, group string) error {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
		err = shards.Errs[0].Err
	}
	return c.Explain(err, OnGroup(operation, group))
}

// GroupState is a group as a broker lists it.
type GroupState struct {
	Active bool // it has members
	Share  bool
	Simple bool // no consumer has joined it: those that commit for it assign their own partitions
}

// ListGroups returns the groups that keep offsets. If only some brokers answer, their groups come with the error.
func (c *Client) ListGroups(ctx context.Context) (states map[string]GroupState, err error) {
	listed, err := c.admin.ListGroups(ctx)
	states = make(map[string]GroupState, len(listed))
	var stateless []string
	for name, group := range listed {
		if !slices.Contains([]string{"", "consumer", "streams", "share"}, group.ProtocolType) {
			continue
		}
		states[name] = GroupState{Active: group.State != "Empty" && group.State != "Dead", Share: group.ProtocolType == "share", Simple: group.ProtocolType == ""}
		if group.State == "" {
			stateless = append(stateless, name) // before Kafka 2.6
		}
	}
	for names := range slices.Chunk(stateless, groupsPerRequest) {
		described, _ := c.admin.DescribeGroups(ctx, names...) // those left out stay active
		for name, group := range described {
			states[name] = GroupState{Active: group.Err != nil || len(group.Members) > 0, Simple: states[name].Simple}
		}
	}
	return states, c.explainOnGroup(err, "Describe", "")
}

// CountMembers returns how many members a classic group has. One that does not exist has none.
func (c *Client) CountMembers(ctx context.Context, group string) (int, error) {
	described, err := c.admin.DescribeGroups(ctx, group)
	if denial, ok := errors.AsType[*kadm.AuthError](err); ok {
		err = denial.Err
	}
	err = cmp.Or(err, described[group].Err)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return 0, nil
	}
	return len(described[group].Members), c.explainOnGroup(err, "Describe", group)
}

// Member is a consumer in a group.
type Member struct {
	ClientID string   `json:"client_id"`
	Host     string   `json:"host"`
	Topics   []string `json:"topics,omitempty"` // that are assigned to it
}

// Members returns those of some groups of any type, as far as they can be described.
func (c *Client) Members(ctx context.Context, groups []string) map[string][]Member {
	members := map[string][]Member{}
	if len(groups) == 0 {
		return members // kadm would describe them all
	}
	classic, _ := c.admin.DescribeGroups(ctx, groups...)
	modern, _ := c.admin.DescribeConsumerGroups(ctx, groups...)
	shared, _ := c.admin.DescribeShareGroups(ctx, groups...)
	for _, name := range groups {
		for _, m := range classic[name].Members {
			alone := kadm.DescribedGroup{Members: []kadm.DescribedGroupMember{m}}
			members[name] = append(members[name], Member{m.ClientID, m.ClientHost, alone.AssignedPartitions().Topics()})
		}
		for _, m := range modern[name].Members {
			members[name] = append(members[name], Member{m.ClientID, m.ClientHost, m.Assignment.Topics()})
		}
		for _, m := range shared[name].Members {
			members[name] = append(members[name], Member{m.ClientID, m.ClientHost, m.Assignment.Topics()})
		}
	}
	return members
}

// HasGroup reports whether a group of any type exists.
func (c *Client) HasGroup(ctx context.Context, group string) (bool, error) {
	listed, err := c.admin.ListGroups(ctx)
	_, exists := listed[group]
	return exists, c.explainOnGroup(err, "Describe", group)
}

// DeleteGroup deletes a group that has no members. One that does not exist counts as deleted.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	if _, err := c.admin.DeleteGroup(ctx, group); !errors.Is(err, kerr.GroupIDNotFound) {
		return c.explainOnGroup(err, "Delete", group)
	}
	return nil
}

// FetchOffsets visits each group with its committed offsets, or with the reason why they are not known.
// It sends one request to each coordinator where the brokers can take that.
func (c *Client) FetchOffsets(ctx context.Context, groups []string, visit func(group string, offsets []kadm.Offset, err error)) {
	for names := range slices.Chunk(groups, groupsPerRequest) {
		fetched := c.admin.FetchManyOffsets(ctx, names...)
		for _, name := range names {
			response, answered := fetched[name]
			err := response.Err
			if !answered {
				err = kerr.CoordinatorNotAvailable
			}
			var offsets []kadm.Offset
			response.Fetched.Each(func(o kadm.OffsetResponse) {
				if o.Err == nil && o.At >= 0 {
					offsets = append(offsets, o.Offset)
				} else if errors.Is(o.Err, kerr.UnstableOffsetCommit) {
					err = o.Err
				}
			})
			if errors.Is(err, kerr.GroupIDNotFound) {
				err = nil
			}
			visit(name, offsets, c.explainOnGroup(err, "Describe", name))
		}
	}
}

// ErrGroupActive says that a commit was refused because the group has members.
var ErrGroupActive = errors.New("the group has members")

// CommitForIdle stores offsets for groups that have no members, and returns the errors by group. It commits
// as no member, so a broker refuses it for a group that has started meanwhile. The offsets get no leader
// epoch, since the source's would make consumers take the target's log for truncated.
func (c *Client) CommitForIdle(ctx context.Context, offsets map[string][]kadm.Offset) map[string]error {
	var mu sync.Mutex
	failed := map[string]error{}
	parallel.Each(slices.Collect(maps.Keys(offsets)), commitsAtOnce, func(_ int, name string) {
		var wanted kadm.Offsets
		for _, offset := range offsets[name] {
			offset.LeaderEpoch = -1
			wanted.Add(offset)
		}
		err := c.admin.CommitAllOffsets(ctx, name, wanted)
		mu.Lock()
		defer mu.Unlock()
		if isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.StaleMemberEpoch) {
			failed[name] = ErrGroupActive
		} else if err != nil {
			failed[name] = c.explainOnGroup(err, "Read", name)
		}
	})
	return failed
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
