package cli

import (
	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/inspect/history"
)

func newHistoryCommand() *cobra.Command {
	var which flowFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "history --config FILE [--source A --target B]",
		Short: "List a flow's moves, orders, gaps and repairs, with who and when",
		Long: `History reads the journal, so it needs only the target. The user and the host of a command are as that
command stated them: whoever may write to the journal could state any.`,
		Example: "  kferry history --config mm2.properties --json > history.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flows, err := which.all(cmd)
			if err != nil {
				return err
			}
			defer closeAll(flows)
			entries, err := history.Read(cmd.Context(), flows)
			if err != nil {
				return err
			}
			return printResult(cmd, asJSON, map[string]any{"history": entries}, historyText(entries))
		},
	}
	which.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func historyText(entries []history.Entry) string {
	if len(entries) == 0 {
		return "Nothing is on record.\n"
	}
	rows := [][]string{{"TIME", "FLOW", "WHO", "KIND", "WHAT"}}
	for _, e := range entries {
		who := "a worker"
		if e.User != "" {
			who = e.User + " as " + e.Principal
		}
		rows = append(rows, []string{timeText(e.Time), e.Flow, who, e.Kind, e.What})
	}
	return display.Table("", rows)
}
