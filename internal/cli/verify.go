package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/inspect/verify"
)

func newVerifyCommand() *cobra.Command {
	var flow flowFlags
	var topics []string
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "verify --config FILE [--source A --target B] [--topic T]",
		Short: "Compare what the source and the target hold",
		Long: `Verify compares the key, value, headers and timestamp of every record with those of its copy, and names
the first difference of each partition. On a compacted topic it also compares each key's final value. It
only reads, and works while the flow runs.

It lists the records that it could not compare, such as those that are not copied yet or that retention
has rightly removed from one side. It exits 0 if it finds no difference, 1 if it does, and 2 if it cannot read.`,
		Example: `  kferry verify --config mm2.properties
  kferry verify --config mm2.properties --source primary --target backup --topic orders --strict`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := runVerify(cmd, &flow, splitNames(topics))
			if err != nil {
				return err
			}
			switch err := printResult(cmd, asJSON, report, verifyText(report)); {
			case err != nil:
				return err
			case report.Differences > 0:
				return errAnswerIsNo
			case report.Failed > 0:
				return fmt.Errorf("%s could not be read; the report says why", display.Plural(report.Failed, "partition"))
			case strict && report.Incomplete > 0:
				return errAnswerIsNo
			}
			return nil
		},
	}
	flow.addTo(cmd)
	cmd.Flags().StringArrayVar(&topics, "topic", nil, "compare only these source topics, as `T,...`")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 also if some records could not be compared")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func runVerify(cmd *cobra.Command, flow *flowFlags, topics []string) (verify.Report, error) {
	flows, err := flow.all(cmd)
	if err != nil {
		return verify.Report{}, err
	}
	defer closeAll(flows)
	opts := verify.Options{Topics: topics}
	if out, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(out.Fd())) {
		var bar *progressbar.ProgressBar
		opts.Progress = func(done, total int64) {
			if bar == nil {
				bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("comparing"),
					progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
					progressbar.OptionSetRenderBlankState(true))
			}
			_ = bar.Set64(done)
		}
	}
	return verify.Run(cmd.Context(), flows, opts)
}

// verifyText has a line for each topic, and under it what there is to say of its partitions.
func verifyText(report verify.Report) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(problem.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	for lanes := report.Lanes; len(lanes) > 0; {
		first, n, records := lanes[0], 0, int64(0)
		for ; n < len(lanes) && lanes[n].Source == first.Source && lanes[n].Target == first.Target && lanes[n].TargetTopic == first.TargetTopic; n++ {
			records += lanes[n].Records
		}
		line("%s->%s %s -> %s: %s equal", first.Source, first.Target, first.Topic, first.TargetTopic, display.Plural(records, "record"))
		for _, lane := range lanes[:n] {
			if lane.Difference != nil {
				line("  partition %d DIFFERS: %v", lane.Partition, lane.Difference)
			}
			if lane.Problem != nil {
				line("  partition %d FAILED: %v", lane.Partition, lane.Problem)
			}
			for _, left := range lane.NotCompared {
				line("  partition %d, not compared: %v", lane.Partition, left)
			}
		}
		lanes = lanes[n:]
	}
	for _, compared := range report.Schemas {
		line("%s->%s schemas: %d of %s equal", compared.Source, compared.Target, compared.Versions-compared.Lacking, display.Plural(compared.Versions, "version"))
		for _, subject := range compared.Copies {
			line("  subject %s DIFFERS: %s", subject.Subject, subject.Difference())
		}
	}
	summary := fmt.Sprintf("%s equal in %s, %s", display.Plural(report.Records, "record"), display.Plural(len(report.Lanes), "partition"), display.Plural(report.Differences, "difference"))
	if partly := report.Incomplete; partly > 0 {
		summary += fmt.Sprintf("; %s compared only in part", display.Plural(partly, "partition"))
	}
	line("%s.", summary)
	return out.String()
}
