package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/move"
)

func newRetireCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "retire --config FILE [--source A --target B]",
		Short: "Remove a stopped flow's own topics and groups",
		Long: `Retire deletes the flow's journal, its checkpoints and its workers' topic and group, after showing them. It never
deletes a copy, an ACL, or a topic that other flows share. The journal holds the flow's history and the map of
its offsets, so save 'kferry history --json' and translate what you need first. It exits 1 while the flow runs.`,
		Example: "  kferry retire --config mm2.properties --source A --target B",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return refusedIf(cmd, move.ErrRunning, runRetire(cmd, &flags))
		},
	}
	flags.addTo(cmd)
	return cmd
}

func runRetire(cmd *cobra.Command, flags *planFlags) error {
	opened, err := flags.flow.one(cmd, func(f *flow.Flow) error { return f.OpenIfRun(cmd.Context(), flow.OnTarget) })
	if err != nil {
		return err
	}
	mover, closeFlow := moverOn(opened)
	defer closeFlow()
	plan, err := mover.PlanRetirement(cmd.Context())
	if err != nil {
		return err
	}
	if len(plan.Topics)+len(plan.Groups) == 0 {
		return printResult(cmd, flags.json, plan, asLines(opened.Name()+" has nothing of its own on "+plan.Target+"."))
	}
	text := func(out io.Writer) {
		fmt.Fprint(out, asLines("Retiring "+opened.Name()+" deletes its history and the map of its offsets. Its copies stay."))
		printList(out, "Topics to delete on "+plan.Target+":", plan.Topics)
		printList(out, "Groups to delete:", plan.Groups)
		printList(out, "Warnings:", plan.Warnings)
	}
	return flags.carryOut(cmd, plan, text, "Delete them? This cannot be undone.", func() (string, error) {
		return "Done. Take the flow out of the file.", mover.Retire(cmd.Context(), plan)
	})
}
