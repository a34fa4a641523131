package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/move"
)

type failoverCommand struct {
	planFlags
	selected selectionFlags
}

func newFailoverCommand() *cobra.Command {
	var f failoverCommand
	cmd := &cobra.Command{
		Use:   "failover --config FILE [--source A --target B]",
		Short: "Move applications to the target when the source is gone",
		Long: `Commits each group's last checkpoint on the target, and reports how far each partition was copied,
the least number of records stranded, the age of each position, and what Kafka Streams applications may count
twice. From then on, nothing that is stranded can overwrite newer records. It needs only the target, and no
worker. It never refuses, and never moves a group back, so it is safe to interrupt and to repeat.

It exits 0 even if records were lost, and 1 if a group could not be moved.`,
		Example: "  kferry failover --config mm2.properties --source A --target B --dry-run\n" +
			"  kferry failover --config mm2.properties --source A --target B --yes",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return refusedIf(cmd, move.ErrNoOffsets, f.run(cmd)) },
	}
	f.addTo(cmd)
	f.selected.addTo(cmd, "move")
	return cmd
}

func (f *failoverCommand) run(cmd *cobra.Command) error {
	selection, err := f.selected.selection()
	if err != nil {
		return err
	}
	mover, closeFlow, err := f.flow.mover(cmd, flow.OnTarget)
	if err != nil {
		return err
	}
	defer closeFlow()

	var result *move.Failover
	text := func(out io.Writer) { printFailover(out, result) }
	if f.confirm.dryRun || !f.confirm.yes {
		if result, err = mover.PlanFailover(cmd.Context(), selection); err != nil {
			return err
		}
		if f.confirm.dryRun {
			return f.print(cmd, result, text)
		}
		question := fmt.Sprintf("Move %s to %s?", display.Plural(len(result.Groups), "group"), problem.Printable(result.Target))
		if err := f.propose(cmd, result, text, question); err != nil {
			return err
		}
		text = func(out io.Writer) { printFailoverGroups(out, result) } // the losses are on the screen
	}
	if result, err = mover.ApplyFailover(cmd.Context(), selection); err != nil {
		return err
	}
	if err = f.print(cmd, result, text); err == nil && !result.IsFinished() {
		return errAnswerIsNo
	}
	return err
}

func printFailover(out io.Writer, result *move.Failover) {
	rows := [][]string{{"TOPIC", "PARTITION", "LAST COPIED OFFSET", "LAST COPIED TIME", "LOST AT LEAST", "NOTE"}}
	for _, p := range result.Partitions {
		offset, note := "-", p.Note
		if p.LastOffset >= 0 {
			offset = decimal(p.LastOffset)
		}
		switch {
		case note != "":
		case p.HeldOffsets > 0:
			note = fmt.Sprintf("%d offsets were not copied, of which %d waited for an open transaction", p.UncopiedOffsets, p.HeldOffsets)
		case p.UncopiedOffsets > p.LostAtLeast:
			note = fmt.Sprintf("%d offsets were not copied, of which some may be no records", p.UncopiedOffsets)
		}
		rows = append(rows, []string{p.Topic, decimal(int64(p.Partition)), offset, timeText(p.LastTime), decimal(p.LostAtLeast), note})
	}
	printRows(out, rows)
	source := problem.Printable(result.Source)
	switch {
	case result.LostAtLeast > 0:
		fmt.Fprintf(out, "\nAt least %d records are stranded on %s, as is whatever it took after it was last seen.\n", result.LostAtLeast, source)
	case result.UncopiedOffsets > 0:
		fmt.Fprintf(out, "\nUp to %d records were seen to be stranded on %s, as is whatever it took after it was last seen.\n", result.UncopiedOffsets, source)
	default:
		fmt.Fprintf(out, "\nHow many records are stranded is not known: all that %s took after the last copied offsets.\n", source)
	}
	fmt.Fprintf(out, "If %s returns and the flow runs, those that can overwrite nothing are copied then.\n", source)
	printFailoverGroups(out, result)
}

func printFailoverGroups(out io.Writer, result *move.Failover) {
	fmt.Fprintln(out)
	printMoves(out, result.Groups, []string{"AGE"}, func(m move.OffsetMove) []string {
		return []string{(time.Duration(*m.AgeSeconds) * time.Second).String()}
	})
	printList(out, "Warnings:", result.Warnings)
	printFindings(out, result.Verdict.Findings)
	if result.Applied {
		printOutcome(out, &result.Result)
	} else {
		fmt.Fprintln(out, "\nNothing has been changed.")
	}
}
