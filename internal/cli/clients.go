package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/inspect/clients"
)

func newClientsCommand() *cobra.Command {
	var file flowFlags
	var cluster string
	var since time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "clients --config FILE --cluster A [--since D]",
		Short: "Show what still writes to a cluster, or reads from it",
		Long: `Clients lists the topics that have been written to and the groups that are active, with what Kafka knows of
who that is. kferry's own copies and commits do not count. It looks back to the last move away from the
cluster, or an hour if there was none. It exits 1 if it finds any.`,
		Example: "  kferry clients --config mm2.properties --cluster A\n  kferry clients --config mm2.properties --cluster A --since 24h",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flag("since").Changed && since <= 0 {
				return errors.New("--since has to be a length of time such as 15m or 24h")
			}
			flows, err := file.all(cmd)
			if err != nil {
				return err
			}
			defer closeAll(flows)
			report, err := clients.Find(cmd.Context(), flows, cluster, since)
			if err != nil {
				return err
			}
			if err = printResult(cmd, asJSON, report, clientsText(report)); err == nil && len(report.Topics)+len(report.Groups) > 0 {
				return errAnswerIsNo
			}
			return err
		},
	}
	file.addConfigTo(cmd)
	cmd.Flags().StringVar(&cluster, "cluster", "", "the cluster's alias")
	cmd.Flags().DurationVar(&since, "since", 0, "look back this far, as in 15m or 24h")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	_ = cmd.MarkFlagRequired("cluster")
	return cmd
}

func clientsText(report *clients.Report) string {
	const shown = 5
	some := func(names []string) string { return cmp.Or(display.Some(names, shown), "-") }
	var out strings.Builder
	table := func(rows [][]string) {
		if len(rows) > 1 {
			printRows(&out, rows)
			fmt.Fprintln(&out)
		}
	}
	rows := [][]string{{"TOPIC", "LAST WRITE", "PRODUCER IDS", "TRANSACTIONAL IDS", "MAY WRITE"}}
	for _, t := range report.Topics {
		var ids []string
		for _, id := range t.Producers {
			ids = append(ids, decimal(id))
		}
		rows = append(rows, []string{t.Topic, timeText(t.Last), some(ids), some(t.TransactionalIDs), some(t.Allowed)})
	}
	table(rows)
	rows = [][]string{{"GROUP", "LAST SEEN", "MEMBERS"}}
	for _, g := range report.Groups {
		var members []string
		for _, m := range g.Members {
			members = append(members, m.ClientID+" at "+strings.TrimPrefix(m.Host, "/"))
		}
		rows = append(rows, []string{g.Group, timeText(g.Last), some(members)})
	}
	table(rows)
	for _, warning := range report.Warnings {
		out.WriteString(asLines("Warning: " + warning))
	}
	since := timeText(report.Since)
	if report.SinceMove {
		since = "the move at " + since
	}
	return out.String() + asLines(fmt.Sprintf("%s: %s written and %s active since %s.", report.Cluster,
		display.Plural(len(report.Topics), "topic"), display.Plural(len(report.Groups), "group"), since))
}
