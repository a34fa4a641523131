package coord

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
)

// link is one connection to the group's coordinator, which it finds again after any failure. A broker
// answers a connection's requests in turn, so joins and heartbeats each need their own.
type link struct {
	client *kafka.Client
	group  string
	tag    string // see process

	addr string
	conn *kafka.Conn
}

// call sends a request and waits for its response, until ctx ends or timeout passes.
func call[Response kmsg.Response](ctx context.Context, l *link, timeout time.Duration, req kmsg.Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resp, err := l.exchange(ctx, req)
	if err != nil {
		l.close()
		l.addr = ""
	}
	typed, _ := resp.(Response)
	return typed, err
}

func (l *link) exchange(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	conn := l.conn
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) { // a timeout is better reported by the connection
			conn.Close()
		}
	})
	defer stop()
	sent, err := conn.Send(req, deadline)
	if err != nil {
		return nil, err
	}
	return conn.Receive(sent, deadline)
}

// connect does not sit out a long throttle, since a session would end meanwhile.
func (l *link) connect(ctx context.Context) (err error) {
	if l.addr == "" {
		if l.addr, err = l.findCoordinator(ctx); err != nil {
			return err
		}
	}
	l.conn, err = l.client.Reconnect(ctx, l.conn, l.addr, l.tag)
	return err
}

func (l *link) findCoordinator(ctx context.Context) (addr string, err error) {
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.CoordinatorKey, req.CoordinatorKeys = l.group, []string{l.group}
	resp, err := req.RequestWith(ctx, l.client.Urgently())
	if err != nil {
		return "", err
	}
	found := kmsg.FindCoordinatorResponseCoordinator{Host: resp.Host, Port: resp.Port, ErrorCode: resp.ErrorCode}
	if len(resp.Coordinators) > 0 { // from version 4 on
		found = resp.Coordinators[0]
	}
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
		return "", err
	}
	return net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port))), nil
}

// check turns a response's code into an error, and takes note if the coordinator is elsewhere.
func (l *link) check(code int16) error {
	if code == kerr.NotCoordinator.Code || code == kerr.CoordinatorNotAvailable.Code {
		l.close()
		l.addr = ""
	}
	return kerr.ErrorForCode(code)
}

func (l *link) close() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// remove takes a member out of the group, this one or another.
func (l *link) remove(ctx context.Context, timeout time.Duration, member, reason string) error {
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.MemberID = l.group, member
	req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: member, Reason: &reason}}
	resp, err := call[*kmsg.LeaveGroupResponse](ctx, l, timeout, req)
	if err != nil {
		return err
	}
	return l.check(resp.ErrorCode)
}

// description is a group as its coordinator shows it.
type description kmsg.DescribeGroupsResponseGroup

func (d description) has(member string) bool {
	return slices.ContainsFunc(d.Members, func(m kmsg.DescribeGroupsResponseGroupMember) bool { return m.MemberID == member })
}

// isSettled reports whether no round is under way.
func (d description) isSettled() bool {
	return d.State != "PreparingRebalance" && d.State != "CompletingRebalance"
}

// describe returns a group with no members if the coordinator does not say.
func (l *link) describe(ctx context.Context, timeout time.Duration) (group description, known bool) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{l.group}
	resp, err := call[*kmsg.DescribeGroupsResponse](ctx, l, timeout, req)
	if err != nil || len(resp.Groups) != 1 {
		return group, false
	}
	err = l.check(resp.Groups[0].ErrorCode)
	return description(resp.Groups[0]), err == nil || errors.Is(err, kerr.GroupIDNotFound)
}
