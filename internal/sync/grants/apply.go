package grants

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
)

const (
	aclsPerRequest = 1000
	// A broker goes by a change a moment after the controller has taken it.
	listingPoll     = 50 * time.Millisecond
	listingPatience = 10 * time.Second
)

func ledgerOf(f *flow.Flow, target []access.Rule) access.Ledger {
	ledger := access.Ledger{Saved: store.Get(f.Journal, journal.All[journal.Grant]), Target: target}
	for _, m := range f.LastMoves() {
		if m.IsAway() {
			ledger.Away = append(ledger.Away, m.Topic)
		}
	}
	return ledger
}

func keepAll(access.Rule) bool { return false }

// FollowMoves gives the principals that have moved their write rights, and takes those of the ones that have
// moved back. It returns how many it has given, and needs only the target.
func FollowMoves(ctx context.Context, f *flow.Flow) (given int, err error) {
	if !slices.ContainsFunc(store.Get(f.Journal, journal.All[journal.Grant]), func(g journal.Grant) bool { return g.AtMove }) {
		return 0, nil
	}
	target, err := flow.ListRules(ctx, f.To.Admin, kmsg.ACLResourceTypeAny)
	if err != nil {
		return 0, err
	}
	ledger := ledgerOf(f, target)
	change := ledger.Next(ledger.Unkept(), keepAll)
	return len(change.Create), carryOut(ctx, f, change)
}

// gone returns the test of a grant whose original the source no longer has. It is nil if that is not known.
func (r Report) gone() func(access.Rule) bool {
	if r.Unknown != nil || !r.Enforced {
		return nil
	}
	wanted := access.Rules{}
	for _, w := range r.comparison.Wants() {
		wanted.Add(w.Rule)
	}
	return func(rule access.Rule) bool { return !wanted.Has(rule) }
}

// Narrow keeps what an operator has granted from being wider than on the source: it adds the DENYs that are new there,
// and removes what has gone. It adds no ALLOW, since that takes an operator's word. One listing may be that of
// a broker which lags, so a grant goes only if an earlier report agrees.
func Narrow(ctx context.Context, f *flow.Flow, earlier, report Report) error {
	ledger := ledgerOf(f, report.comparison.Target)
	if len(ledger.Saved) == 0 {
		return nil
	}
	goneBefore, goneNow := earlier.gone(), report.gone()
	if goneNow == nil {
		return nil
	}
	var denies []access.Want
	for _, item := range report.ACLs {
		if item.Deny && item.State == access.Lacking && !slices.Contains(ledger.Away, "") {
			denies = append(denies, item.Want)
		}
	}
	return carryOut(ctx, f, ledger.Next(denies, func(r access.Rule) bool { return goneBefore != nil && goneBefore(r) && goneNow(r) }))
}

func carryOut(ctx context.Context, f *flow.Flow, change access.Change) error {
	var records []journal.Record
	for _, g := range change.Save {
		records = append(records, g)
	}
	if err := f.Store(ctx, records...); err != nil {
		return err
	}
	if err := create(ctx, f.To.Admin, change.Create); err != nil {
		return err
	}
	if err := remove(ctx, f.To.Admin, change.Delete); err != nil {
		return err
	}
	return f.Store(ctx, change.Forget...)
}

// create makes the DENYs first, and returns once a broker lists them all.
func create(ctx context.Context, admin *kafka.Client, rules []access.Rule) error {
	denies, allows := split(rules)
	return send(ctx, admin, admin.CreateACLs, true, denies, allows)
}

// remove is the reverse of create.
func remove(ctx context.Context, admin *kafka.Client, rules []access.Rule) error {
	denies, allows := split(rules)
	return send(ctx, admin, admin.DeleteACLs, false, allows, denies)
}

func split(rules []access.Rule) (denies, allows []access.Rule) {
	for _, r := range rules {
		if r.Deny {
			denies = append(denies, r)
		} else {
			allows = append(allows, r)
		}
	}
	return denies, allows
}

func send(ctx context.Context, admin *kafka.Client, request func(context.Context, []kafka.ACL) ([]error, error), listed bool, first, then []access.Rule) error {
	for _, rules := range [][]access.Rule{first, then} {
		for some := range slices.Chunk(rules, aclsPerRequest) {
			acls := make([]kafka.ACL, len(some))
			for i, r := range some {
				acls[i] = flow.ACLOf(r)
			}
			outcomes, err := request(ctx, acls)
			if err = cmp.Or(err, cmp.Or(outcomes...)); err != nil {
				return admin.Explain(err, kafka.OnCluster("Alter"))
			}
		}
	}
	return awaitListing(ctx, admin, slices.Concat(first, then), listed)
}

func awaitListing(ctx context.Context, admin *kafka.Client, rules []access.Rule, listed bool) error {
	for deadline := time.Now().Add(listingPatience); len(rules) > 0; {
		present, err := flow.ListRules(ctx, admin, kmsg.ACLResourceTypeAny)
		set := access.RulesOf(present)
		if err != nil || !slices.ContainsFunc(rules, func(r access.Rule) bool { return set.Has(r) != listed }) {
			return err
		}
		if time.Now().After(deadline) || !wait.For(ctx, listingPoll) {
			return &problem.Problem{Kind: problem.Access, Cause: "the brokers of " + admin.Alias + " have not taken up a change of ACLs", Remedy: "run the command again"}
		}
	}
	return nil
}
