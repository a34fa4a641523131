package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/handover"
)

const handbackSourceTimeout = 2 * time.Minute

// handbackResult is what --json prints.
type handbackResult struct {
	handover.HandbackPlan
	Applied bool             `json:"applied"`
	Refusal *problem.Problem `json:"refusal,omitempty"`
}

type handbackCommand struct {
	flow    flowFlags
	confirm confirmFlags
	json    bool
}

func newHandbackCommand() *cobra.Command {
	var h handbackCommand
	cmd := &cobra.Command{
		Use:   "handback --config FILE [--source A --target B]",
		Short: "Store the offsets from which MirrorMaker 2 resumes a flow",
		Long: `Finds how far each partition has been copied, and stores that in MirrorMaker 2's offsets topic.
The last worker to stop cleanly does this by itself, so it is needed only after a crash.
It is refused while kferry or MirrorMaker 2 runs the flow.`,
		Example: "  kferry handback --config mm2.properties --dry-run\n  kferry handback --config mm2.properties --source A --target B --yes",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return h.run(cmd) },
	}
	h.flow.addTo(cmd)
	h.confirm.addTo(cmd)
	cmd.Flags().BoolVar(&h.json, "json", false, "print the plan and the outcome as JSON")
	return cmd
}

func (h *handbackCommand) run(cmd *cobra.Command) error {
	opened, err := h.flow.open(cmd, flow.OnTarget|flow.Consumer)
	if err != nil {
		return err
	}
	defer opened.Close()
	flowBack := handover.Handover{Flow: opened}

	var result handbackResult
	if result.HandbackPlan, err = flowBack.PlanHandback(cmd.Context(), handbackSourceTimeout); err == nil {
		err = h.carryOut(cmd, flowBack, &result)
	}
	if handover.HandbackRefused(err) {
		result.Refusal, err = problem.From(err), errAnswerIsNo
	}
	out := cmd.OutOrStdout()
	switch {
	case err != nil && !errors.Is(err, errAnswerIsNo):
	case h.json:
		if err := printJSON(out, result); err != nil {
			return err
		}
	case result.Refusal != nil:
		fmt.Fprintln(out, "Refused:", problem.Printable(result.Refusal.Error()))
	case result.Applied:
		fmt.Fprintln(out, "Done. MirrorMaker 2 can be started.")
	}
	return err
}

func (h *handbackCommand) carryOut(cmd *cobra.Command, flowBack handover.Handover, result *handbackResult) error {
	asks := result.Changes > 0 && !h.confirm.dryRun
	if !h.json {
		printHandbackPlan(cmd.OutOrStdout(), result.HandbackPlan)
	} else if asks && !h.confirm.yes {
		printHandbackPlan(cmd.ErrOrStderr(), result.HandbackPlan)
	}
	if h.confirm.dryRun {
		return nil
	}
	if asks {
		if err := h.confirm.ask(cmd, "Store these offsets?"); err != nil {
			return err
		}
	}
	err := flowBack.ApplyHandback(cmd.Context(), result.HandbackPlan)
	result.Applied = err == nil
	if err != nil || result.Changes == 0 {
		return err
	}
	return flowBack.Flow.Store(cmd.Context(), flowBack.Flow.Action("handback", "stored "+display.Plural(result.Changes, "offset")+" for MirrorMaker 2"))
}

func printHandbackPlan(out io.Writer, plan handover.HandbackPlan) {
	rows := [][]string{{"TOPIC", "PARTITION", "RESUMES AT NOW", "WILL RESUME AT", "EXACT", "NOTE"}}
	for _, p := range plan.Partitions {
		rows = append(rows, []string{p.Topic, fmt.Sprint(p.Partition), fmt.Sprint(p.Before), fmt.Sprint(p.After), display.YesNo(p.Exact), p.Note})
	}
	printRows(out, rows)
	fmt.Fprintf(out, "\n%d of %d offsets change in %s on %s.\n", plan.Changes, len(plan.Partitions), plan.OffsetsTopic, problem.Printable(plan.Target))
	if inexact := plan.Inexact(); inexact > 0 {
		fmt.Fprintf(out, "%d are not exact: MirrorMaker 2 may copy some records again, and will skip none.\n", inexact)
	}
}
