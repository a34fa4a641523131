package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

type readyCommand struct {
	flow     flowFlags
	selected selectionFlags
	verdict  verdictFlags
	json     bool
}

func newReadyCommand() *cobra.Command {
	var r readyCommand
	cmd := &cobra.Command{
		Use:   "ready --config FILE [--source A --target B] [--group G] [--topic T]",
		Short: "Say whether applications can move now, at what cost, and what to do first",
		Long: `Ready gives the verdict that switchover goes by, for each group and topic. A blocker would skip records or
corrupt state. A gap would leave an application unable to start, or a group behind. A cost repeats records.
It watches the source for a few seconds, and changes nothing. If the source is gone, it judges a failover.
It exits 1 if there is a blocker or a gap.`,
		Example: "  kferry ready --config mm2.properties\n  kferry ready --config mm2.properties --group billing --consumers-only",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return refusedIf(cmd, move.ErrNoOffsets, r.run(cmd)) },
	}
	r.flow.addTo(cmd)
	r.selected.addTo(cmd, "judge")
	r.verdict.addTo(cmd)
	cmd.Flags().BoolVar(&r.json, "json", false, "print the verdict as JSON")
	return cmd
}

func (r *readyCommand) run(cmd *cobra.Command) error {
	options, err := r.verdict.parse(cmd, r.selected)
	if err != nil {
		return err
	}
	mover, closeFlow, err := r.flow.moverWithAnySource(cmd)
	if err != nil {
		return err
	}
	defer closeFlow()
	report, err := mover.Ready(cmd.Context(), options)
	if err != nil {
		return err
	}
	if err = printResult(cmd, r.json, report, readyText(report)); err == nil && !report.CanMove {
		return errAnswerIsNo
	}
	return err
}

func readyText(report *move.Readiness) string {
	var out strings.Builder
	for _, part := range []struct {
		heading  string
		subjects []readiness.Subject
	}{{"GROUP", report.Groups}, {"TOPIC", report.Topics}} {
		rows := [][]string{{part.heading, "MOVE", "RE-READ", "SKIPPED", "STRANDED", "FIRST"}}
		for _, s := range part.subjects {
			first := "-"
			if len(s.Findings) > 0 {
				first = s.Findings[0].Remedy
			}
			rows = append(rows, slices.Concat([]string{s.Name, s.Word()}, s.Figures(), []string{first}))
		}
		if len(rows) > 1 {
			fmt.Fprintln(&out)
			printRows(&out, rows)
		}
	}
	printFindings(&out, report.Findings)
	printList(&out, "Warnings:", report.Warnings)
	answer := fmt.Sprintf("Ready to move from %s to %s.", report.Source, report.Target)
	switch {
	case report.SourceLost:
		answer = fmt.Sprintf("No switchover is possible. This is the verdict on a failover to %s.", report.Target)
	case report.Readiness == readiness.NotReady:
		answer = "Not ready. Deal with the findings in their order."
	case !report.CanMove:
		answer = fmt.Sprintf("Not yet: only the applications on %s are still to be stopped.", report.Source)
	}
	return strings.TrimPrefix(out.String()+"\n", "\n") + asLines(answer) + acceptHint(report.Findings)
}
