package catalog

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
)

// baseline is what a cluster allows whatever its ACLs say.
type baseline struct {
	withoutACLs access.Default
	superUser   bool // each of the clients that were tried is one
	tried       time.Time
}

// tryBaselines renews both clusters' baselines. That can put a denial in the brokers' logs, so it is done rarely.
func (s *aclSurveyor) tryBaselines(ctx context.Context, view *aclView) error {
	switch {
	case kafka.HasNoACLs(view.sourceErr):
		s.onSource = baseline{withoutACLs: access.Open}
	case view.sourceErr != nil:
		s.onSource = baseline{withoutACLs: access.Unsure}
	default:
		if err := s.onSource.renew(ctx, view.source, s.source); err != nil {
			return err
		}
	}
	return s.onTarget.renew(ctx, view.target, s.target, s.flow.To.Logs.Client)
}

func (b *baseline) renew(ctx context.Context, acls access.Index, clients ...*kafka.Client) (err error) {
	if time.Since(b.tried) < aclsOffInterval {
		return nil
	}
	found := baseline{superUser: true, tried: time.Now()}
	found.withoutACLs, err = findDefault(ctx, clients[0], acls)
	for _, client := range clients {
		if err == nil && found.superUser {
			found.superUser, err = isSuperUser(ctx, client, acls, found.withoutACLs)
		}
	}
	if err == nil {
		*b = found
	}
	return err
}

// trialTopic is a name that no topic has. Kafka reports a client's rights on it all the same.
const trialTopic = "_kferry-no-such-topic"

// tryRights returns a bit for each operation that a client may do on trialTopic, and the id of any broker.
func tryRights(ctx context.Context, client *kafka.Client) (authorized, broker int32, err error) {
	views, brokers, err := client.ViewTopics(ctx, []string{trialTopic})
	if err != nil || len(brokers) == 0 {
		return 0, 0, cmp.Or(err, client.Explain(kerr.BrokerNotAvailable, kafka.Need{}))
	}
	switch view := views[trialTopic]; {
	case view.Hidden:
	case view.Rights.Reported():
		authorized = int32(view.Rights)
	default:
		authorized = 1 << kmsg.ACLOperationDescribe
	}
	return authorized, brokers[rand.IntN(len(brokers))], nil
}

// findDefault learns what a cluster with these ACLs does with a topic that has none.
func findDefault(ctx context.Context, client *kafka.Client, acls access.Index) (access.Default, error) {
	authorized, broker, err := tryRights(ctx, client)
	tells := len(acls.On(trialTopic)) == 0
	if err != nil || tells && authorized == 0 {
		return access.Closed, err
	}
	set, err := client.BrokerSets(ctx, broker, "allow.everyone.if.no.acl.found")
	_, answered := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, kerr.ClusterAuthorizationFailed) && tells:
		return access.Open, nil // it is no super user, and was let in
	case err == nil && !set:
		return access.Closed, nil
	case answered:
		return access.Unsure, nil
	}
	return access.Unsure, err
}

// isSuperUser reports whether a client has rights that neither ACLs nor the lack of them explain.
func isSuperUser(ctx context.Context, client *kafka.Client, acls access.Index, otherwise access.Default) (bool, error) {
	onTrial := acls.On(trialTopic)
	if len(onTrial) == 0 && otherwise != access.Closed {
		return false, nil
	}
	authorized, _, err := tryRights(ctx, client)
	return !access.Explains(onTrial, authorized), err
}

// Baseline returns what a cluster with these ACLs does with a topic that has none, and whether all of some
// clients are super users there.
func Baseline(ctx context.Context, rules []access.Rule, clients ...*kafka.Client) (withoutACLs access.Default, superUser bool, err error) {
	var found baseline
	err = found.renew(ctx, indexOf(rules), clients...)
	return found.withoutACLs, found.superUser, err
}
