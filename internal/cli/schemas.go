package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/sync/schemas"
)

func newSchemasCommand() *cobra.Command {
	var flags flowFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "schemas --config FILE [--source A --target B]",
		Short: "Compare the schema registries of both clusters",
		Long: `Schemas lists each subject that the flow's records can need, and compares its ids, versions, soft deletes and
config with those on the target. It changes nothing, and exits 1 on a difference.`,
		Example: "  kferry schemas --config mm2.properties",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opened, err := flags.one(cmd, func(f *flow.Flow) error { return openForSchemas(cmd, f) })
			if err != nil {
				return err
			}
			defer opened.Close()
			report, err := schemas.Compare(cmd.Context(), opened, schemas.Configs)
			if err != nil {
				return err
			}
			if err := printResult(cmd, asJSON, report, schemasText(report)); err != nil || report.OK {
				return err
			}
			return errAnswerIsNo
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func openForSchemas(cmd *cobra.Command, f *flow.Flow) error {
	if !f.Schemas.Enabled {
		return &problem.Problem{Kind: problem.Config, Cause: f.Name() + " copies no schemas", Remedy: "give both clusters a schema.registry.url, and leave kferry.schemas.enabled unset"}
	}
	if err := f.Connect(flow.OnSource | flow.OnTarget); err != nil {
		return err
	}
	if err := f.Identify(cmd.Context()); err != nil {
		return err
	}
	return f.ReadJournal(cmd.Context())
}

func schemasText(report schemas.Report) string {
	rows, differing := [][]string{{"SUBJECT", "ON " + report.Target, "VERSIONS", "LOCKED", "DIFFERENCE"}}, 0
	for _, c := range report.Copies {
		if c.Difference() != "" {
			differing++
		}
		rows = append(rows, []string{c.Subject, c.TargetSubject, strconv.Itoa(c.Versions), display.YesNo(c.Locked), cmp.Or(c.Difference(), "none")})
	}
	where := report.Target
	if report.Context != "" {
		where = "context " + report.Context + " of " + where
	}
	return display.Table("", rows) + "\n" + asLines(fmt.Sprintf("%d of %s are in %s; %d of %s differ.",
		report.Versions-report.Lacking, display.Plural(report.Versions, "version"), where, differing, display.Plural(report.Subjects, "subject")))
}
