package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/inspect/check"
	"github.com/kferry/kferry/internal/worker"
)

func newCheckCommand() *cobra.Command {
	var (
		opts        check.Options
		clusters    []string
		asJSON, all bool
	)
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Show what a file will do, and test that the clusters allow it",
		Long: `Check shows each flow's effective settings, the keys that have no effect, and the rule that
copies or skips each name. Unless --offline is given, it also tests reach, login and rights, and has
the target validate the topics and configs that a run would ask for. It changes nothing on any cluster.

It exits 0 if the flows can run, even with warnings; 1 if a test fails or no flow is enabled; 2 if the file
is refused.`,
		Example: `  kferry check mm2.properties
  kferry check mm2.properties --offline --topics orders,payments --groups billing`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("check takes one file, and lists of names with commas; see '%s --help'", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := newLogger(cmd)
			if err != nil {
				return err
			}
			file, err := config.Load(args[0], config.Options{Clusters: clusters, Offline: opts.Offline})
			if err != nil {
				return err
			}
			opts.Topics, opts.Groups = splitNames(opts.Topics), splitNames(opts.Groups)
			opts.Needs = worker.AddNeeds
			report, err := check.Run(cmd.Context(), file, opts, log)
			if err != nil {
				return err
			}
			err = printResult(cmd, asJSON, report, report.Text(all))
			if err == nil && !report.OK {
				return errAnswerIsNo
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Offline, "offline", false, "read only the file, and contact no cluster")
	flags.StringArrayVar(&opts.Topics, "topics", nil, "show what becomes of these source topics, as in `a,b` (default: all that the source has)")
	flags.StringArrayVar(&opts.Groups, "groups", nil, "show what becomes of these groups, as in `g,h` (default: all that the source has)")
	flags.StringSliceVar(&clusters, "clusters", nil, "check only the flows into these clusters, as in `X,Y`")
	flags.BoolVar(&all, "all", false, "show default settings too, and every name")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// splitNames splits at commas and nowhere else: a group's name may hold quotes and spaces.
func splitNames(values []string) []string {
	var names []string
	for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
