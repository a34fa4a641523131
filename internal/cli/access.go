package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
	"github.com/kferry/kferry/internal/sync/grants"
)

type accessCommand struct {
	planFlags
	apply bool
}

func newAccessCommand() *cobra.Command {
	var a accessCommand
	cmd := &cobra.Command{
		Use:   "access --config FILE [--source A --target B] [--apply]",
		Short: "Compare ACLs, quotas and SCRAM users, and grant what the target lacks",
		Long: `Access compares the ACLs of every type, the quotas and the SCRAM users of the applications that use the flow's
topics. --apply grants the ACLs and the quotas. Rights to write are only put by, and the next switchover or
failover grants them, so that nothing writes to the standby before. It exits 1 if the target lacks anything.`,
		Example: "  kferry access --config mm2.properties\n  kferry access --config mm2.properties --apply",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd) },
	}
	a.addTo(cmd)
	cmd.Flags().BoolVar(&a.apply, "apply", false, "grant what the target lacks")
	return cmd
}

func (a *accessCommand) run(cmd *cobra.Command) error {
	opened, err := a.flow.one(cmd, func(f *flow.Flow) error { return f.OpenIfRun(cmd.Context(), flow.OnSource|flow.OnTarget) })
	if err != nil {
		return err
	}
	defer opened.Close()
	comparer := grants.Comparer{Flow: opened}
	audit, err := comparer.Audit(cmd.Context())
	if err != nil {
		return err
	}
	if a.apply && !a.confirm.dryRun && audit.Grantable() > 0 {
		if !a.confirm.yes {
			question := "Grant what " + problem.Printable(audit.Target) + " lacks?"
			if err := a.propose(cmd, audit, func(out io.Writer) { printAudit(out, audit) }, question); err != nil {
				return err
			}
		}
		if audit, err = comparer.Apply(cmd.Context(), audit); err != nil {
			return err
		}
	}
	err = a.print(cmd, audit, func(out io.Writer) {
		printAudit(out, audit)
		fmt.Fprint(out, "\n"+asLines(auditAnswer(audit)))
	})
	if err == nil && !audit.OK && (!a.apply || !a.confirm.dryRun) {
		return errAnswerIsNo
	}
	return err
}

func printAudit(out io.Writer, audit *grants.Audit) {
	rows := [][]string{{"ON " + audit.Target, "ACL OR QUOTA"}}
	var advice []string
	for _, acl := range audit.ACLs {
		state := string(acl.State)
		switch {
		case acl.State == access.Lacking && acl.AtMove:
			state += " (for the move)"
		case acl.State == access.Withheld:
			advice = append(advice, "withheld: a DENY for everyone would stop kferry too; make it a super user on "+audit.Target+", or deny principals by name")
		case acl.State == access.Obstacle:
			advice = append(advice, "obstacle: only "+audit.Target+" has this DENY; delete it, unless it is meant")
		}
		rows = append(rows, []string{state, acl.ACL})
	}
	for _, q := range audit.Quotas {
		state := "lacking"
		if q.Target != nil && *q.Target == q.Source {
			state = "present"
		} else if q.Target != nil {
			state = "stays " + strconv.FormatFloat(*q.Target, 'f', -1, 64)
		}
		rows = append(rows, []string{state, fmt.Sprintf("%s=%s for %s", q.Key, strconv.FormatFloat(q.Source, 'f', -1, 64), q.Entity)})
	}
	if len(rows) > 1 {
		printRows(out, rows)
	}
	var commands []string
	for _, login := range audit.Logins {
		commands = append(commands, fmt.Sprintf("User:%s: kafka-configs --alter --entity-type users --entity-name %s --add-config '%s=[password=PASSWORD]'",
			login.User, kafka.ShellWord(login.User), login.Mechanism))
	}
	printList(out, "SCRAM users that "+audit.Target+" lacks. No broker gives a password out, so create them yourself:", commands)
	printList(out, "Notes:", slices.Concat(audit.Notes, slices.Compact(slices.Sorted(slices.Values(advice)))))
}

func auditAnswer(audit *grants.Audit) string {
	switch {
	case audit.OK && slices.ContainsFunc(audit.ACLs, func(acl grants.AuditedACL) bool { return acl.State == access.Promised }):
		return audit.Target + " lacks nothing but the rights to write, which the next move grants."
	case audit.OK:
		return audit.Target + " lacks nothing."
	case audit.Grantable() > 0:
		return fmt.Sprintf("%s lacks %d of these ACLs and quotas; --apply grants them.", audit.Target, audit.Grantable())
	}
	return audit.Target + " lacks what kferry cannot grant; see above."
}
