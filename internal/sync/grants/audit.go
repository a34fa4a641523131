package grants

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/offsets/readiness"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/groups"
)

// Audit is what 'kferry access' reports.
type Audit struct {
	Source  string       `json:"source"`
	Target  string       `json:"target"`
	OK      bool         `json:"ok"` // the target lacks nothing
	Applied bool         `json:"applied"`
	ACLs    []AuditedACL `json:"acls"`
	Quotas  []Quota      `json:"quotas"`
	Logins  []Login      `json:"missing_scram_users"`
	Notes   []string     `json:"notes,omitempty"`

	report Report
}

// AuditedACL is one ACL, and how the target stands on it.
type AuditedACL struct {
	Principal string       `json:"principal"`
	ACL       string       `json:"acl"`
	State     access.State `json:"state"`
	AtMove    bool         `json:"at_move"` // it is granted only at a move
}

// Audit compares ACLs, quotas and SCRAM users.
func (c *Comparer) Audit(ctx context.Context) (*Audit, error) {
	f := c.Flow
	mirrors, err := f.Mirrors(ctx)
	if err != nil {
		return nil, err
	}
	report, err := c.Compare(ctx, mirrors)
	if err != nil {
		return nil, err
	} else if problem.Is(report.Unknown, problem.Denied) {
		return nil, report.Unknown
	}
	quotas, err := c.quotas(ctx, report)
	if err != nil {
		return nil, err
	}
	audit := &Audit{Source: f.Source, Target: f.Target, ACLs: []AuditedACL{}, Quotas: append([]Quota{}, quotas...), Logins: append([]Login{}, report.Logins...), report: report}
	for _, item := range report.ACLs {
		audit.ACLs = append(audit.ACLs, AuditedACL{item.Principal, access.Describe(item.Rule), item.State, item.AtMove})
	}
	unguarded := !report.Enforced && len(report.comparison.Wants()) > 0
	if unguarded {
		audit.Notes = append(audit.Notes, f.Target+" has no authorizer, so it can take none of the ACLs, and lets everyone do everything")
	} else if report.Unknown != nil {
		audit.Notes = append(audit.Notes, report.Unknown.Error())
	}
	audit.OK = !unguarded && report.Unknown == nil && audit.Grantable() == 0 && len(audit.Logins) == 0 && !slices.ContainsFunc(report.ACLs, access.Item.IsShort)
	return audit, nil
}

// Grantable counts what Apply would give.
func (a *Audit) Grantable() (count int) {
	for _, acl := range a.ACLs {
		if acl.State == access.Lacking {
			count++
		}
	}
	for _, quota := range a.Quotas {
		if quota.Target == nil {
			count++
		}
	}
	return count
}

// Apply grants what an audit has found lacking, and puts the write rights on record for the next move. It returns
// a new audit.
func (c *Comparer) Apply(ctx context.Context, audit *Audit) (*Audit, error) {
	f, compared := c.Flow, audit.report.comparison
	if len(audit.ACLs) > 0 {
		if f.To.Admin.ClusterDenies(ctx, kmsg.ACLOperationAlter) { // which keeps what cannot be granted out of the journal
			return nil, f.To.Admin.Explain(kerr.ClusterAuthorizationFailed, kafka.OnCluster("Alter"))
		}
		if err := carryOut(ctx, f, ledgerOf(f, compared.Target).Next(compared.Wants(), keepAll)); err != nil {
			return nil, err
		}
	}
	if err := giveQuotas(ctx, f, audit.Quotas); err != nil {
		return nil, err
	}
	if err := f.Store(ctx, f.Action("access", audit.describeGrants())); err != nil {
		return nil, err
	}
	after, err := c.Audit(ctx)
	for deadline := time.Now().Add(listingPatience); err == nil && after.Grantable() > 0 && time.Now().Before(deadline) && wait.For(ctx, listingPoll); {
		after, err = c.Audit(ctx)
	}
	if err != nil {
		return nil, err
	}
	after.Applied = true
	return after, RememberShortfalls(ctx, f, after.report)
}

// principalsInHistory keeps one record of the history well under a broker's limit.
const principalsInHistory = 1000

func (a *Audit) describeGrants() string {
	var principals []string
	for _, acl := range a.ACLs {
		if acl.State == access.Lacking {
			principals = append(principals, acl.Principal)
		}
	}
	return fmt.Sprintf("granted %s and %s on %s, the write rights for the next move; principals: %s", display.Plural(len(principals), "ACL"),
		display.Plural(a.Grantable()-len(principals), "quota"), a.Target, cmp.Or(display.Some(slices.Compact(principals), principalsInHistory), "none"))
}

// RememberShortfalls puts by what the target lacks, for the workers' verdict and for a failover's.
func RememberShortfalls(ctx context.Context, f *flow.Flow, report Report) error {
	shortfalls := report.Shortfalls(f.Flow, nil)
	if slices.ContainsFunc(shortfalls, func(s readiness.Shortfall) bool { return s.Principal != "" }) {
		listed, _ := f.From.Admin.ListGroups(ctx) // they only say whom a shortfall concerns
		shortfalls = report.Shortfalls(f.Flow, slices.Collect(maps.Keys(listed)))
	}
	return groups.RememberGaps(ctx, f, journal.AccessGaps, readiness.Facts{Shortfalls: shortfalls})
}
