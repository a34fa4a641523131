package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/flow"
)

func newRollbackCommand() *cobra.Command {
	var flags planFlags
	var selected selectionFlags
	cmd := &cobra.Command{
		Use:   "rollback --config FILE [--source A --target B] [--topic T]",
		Short: "Give up a move, so that applications go on where they were",
		Long: `Rollback says that producers stay on the source after all, as after a drill or a move that went wrong. It lifts
the fence, takes back the write rights on the target, and has 'kferry status' expect writes on the source again.
It brings nothing back and sets no offset: to keep what was done on the target, run a switchover the other way.`,
		Example: "  kferry rollback --config mm2.properties --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runRollback(cmd, &flags, selected) },
	}
	flags.addTo(cmd)
	cmd.Flags().StringArrayVar(&selected.topics, "topic", nil, "only for these source topics, as in `a,b`")
	return cmd
}

func runRollback(cmd *cobra.Command, flags *planFlags, selected selectionFlags) error {
	selection, err := selected.selection()
	if err != nil {
		return err
	}
	mover, closeFlow, err := flags.flow.mover(cmd, flow.OnSource|flow.OnTarget)
	if err != nil {
		return err
	}
	defer closeFlow()
	plan := mover.PlanRollback(selection.Topics)
	if plan.IsEmpty() {
		return printResult(cmd, flags.json, plan, "There is no move to give up.\n")
	}
	text := func(out io.Writer) {
		fmt.Fprint(out, asLines("Applications go on on "+plan.Source+", without what they have done on "+plan.Target+"."))
		printList(out, "Topics:", plan.Topics)
		printList(out, "ACLs to delete on "+plan.Source+":", plan.Fence)
		printList(out, "State that is not copied again until you delete these topics, and their application's group, on "+plan.Target+":", plan.StaleState)
	}
	return flags.carryOut(cmd, plan, text, "Give up the move?", func() (string, error) { return "Done.", mover.ApplyRollback(cmd.Context(), plan) })
}
