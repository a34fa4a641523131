package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/move"
)

type switchoverCommand struct {
	planFlags
	selected selectionFlags
	verdict  verdictFlags
}

func newSwitchoverCommand() *cobra.Command {
	var s switchoverCommand
	cmd := &cobra.Command{
		Use:   "switchover --config FILE [--source A --target B]",
		Short: "Move applications from the source to the target, exactly",
		Long: `Waits until the groups have stopped, no transaction is open, producers have stopped and the copy has
drained. It then commits on the target, for each group, the offset of its first unread record, and grants
the write rights that 'kferry access --apply' has put by. It refuses whatever would skip records or corrupt
state, unless that is accepted by name. A failback is a switchover the other way.
It is safe to interrupt and to repeat. --dry-run also says what each group would re-read or lose if the
source died now. It exits 1, having changed nothing, if it refuses or is still waiting at the timeout.`,
		Example: "  kferry switchover --config mm2.properties --dry-run\n" +
			"  kferry switchover --config mm2.properties --group billing --consumers-only --yes",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return refusedIf(cmd, move.ErrNoOffsets, s.run(cmd)) },
	}
	s.addTo(cmd)
	s.selected.addTo(cmd, "move")
	s.verdict.addTo(cmd)
	cmd.Flags().DurationVar(&s.verdict.options.Timeout, "timeout", 5*time.Minute, "how long to wait until it is safe")
	cmd.Flags().BoolVar(&s.verdict.options.Fence, "fence", false, "stop writes on the source with ACLs, which a move back deletes")
	cmd.MarkFlagsMutuallyExclusive("fence", "consumers-only")
	return cmd
}

func (s *switchoverCommand) run(cmd *cobra.Command) error {
	options, err := s.verdict.parse(cmd, s.selected)
	if err != nil {
		return err
	}
	mover, closeFlow, err := s.flow.mover(cmd, flow.OnSource|flow.OnTarget)
	if err != nil {
		return err
	}
	defer closeFlow()
	if s.confirm.dryRun || !s.confirm.yes {
		plan, err := mover.Rehearse(cmd.Context(), options)
		if err != nil {
			return err
		}
		text := func(out io.Writer) { printSwitchoverPlan(out, plan, s.confirm.dryRun) }
		if s.confirm.dryRun {
			return s.print(cmd, plan, text)
		}
		question := fmt.Sprintf("Move %s to %s, once it is safe?", display.Plural(len(plan.Groups), "group"), problem.Printable(plan.Target))
		if err := s.propose(cmd, plan, text, question); err != nil {
			return err
		}
	}
	result, err := mover.Switch(cmd.Context(), options, waitReporter(cmd.ErrOrStderr()))
	if err != nil {
		return err
	}
	err = s.print(cmd, result, func(out io.Writer) { printSwitchover(out, result) })
	if err == nil && !result.IsFinished() {
		return errAnswerIsNo
	}
	return err
}

// waitReporter prints what a switchover waits for: at once if that changes in kind, else every few seconds.
func waitReporter(out io.Writer) func([]move.Wait) {
	const shown, repeat = 3, 5 * time.Second
	began := time.Now()
	var printed time.Time
	var subjects string
	return func(waits []move.Wait) {
		var now strings.Builder
		for _, w := range waits {
			now.WriteString(string(w.Kind) + " " + w.Name + "\n")
		}
		if now.String() == subjects && time.Since(printed) < repeat {
			return
		}
		subjects, printed = now.String(), time.Now()
		texts := waitTexts(waits)
		if len(texts) > shown {
			texts = append(texts[:shown], fmt.Sprintf("and %d more", len(texts)-shown))
		}
		fmt.Fprintf(out, "Waiting (%s): %s\n", time.Since(began).Round(time.Second), problem.Printable(strings.Join(texts, "; ")))
	}
}

func waitTexts(waits []move.Wait) (texts []string) {
	for _, w := range waits {
		texts = append(texts, w.Text)
	}
	return texts
}

func printSwitchoverPlan(out io.Writer, plan *move.Switchover, rehearsal bool) {
	var headings []string
	if rehearsal {
		headings = []string{"RE-READ*", "LOSE*"}
	}
	printMoves(out, plan.Groups, headings, func(m move.OffsetMove) []string {
		if !m.Risk.Checkpointed {
			return []string{"no checkpoint", decimal(m.Risk.Lose)}
		}
		return []string{decimal(m.Risk.Reread), decimal(m.Risk.Lose)}
	})
	printSwitchoverWarnings(out, plan)
	printList(out, "It would stop writes on "+plan.Source+" with:", plan.Fence)
	if rehearsal {
		fmt.Fprintf(out, "\n* records, if %s died now and the groups failed over.\nThis was a rehearsal: nothing was changed.\n", problem.Printable(plan.Source))
		fmt.Fprint(out, acceptHint(plan.Verdict.Findings))
	}
}

func printSwitchover(out io.Writer, result *move.Switchover) {
	if !result.Applied {
		printFindings(out, result.Verdict.Findings)
		fmt.Fprint(out, "\nRefused, and nothing was changed.\n"+acceptHint(result.Verdict.Findings))
		return
	}
	printMoves(out, result.Groups, nil, nil)
	printSwitchoverWarnings(out, result)
	printList(out, "Writes on "+result.Source+" are stopped, but for those of its super users, with:", result.Fence)
	printOutcome(out, &result.Result)
}

func printSwitchoverWarnings(out io.Writer, result *move.Switchover) {
	var stranded []string
	for _, b := range result.Stranded {
		stranded = append(stranded, fmt.Sprintf("%s-%d: %d records", b.Topic, b.Partition, b.Records))
	}
	printList(out, fmt.Sprintf("Stranded on %s until the flow to %s copies them. The groups that move will read them:", result.Target, result.Source), stranded)
	printList(out, "Warnings:", result.Warnings)
	printFindings(out, result.Verdict.Findings)
}
