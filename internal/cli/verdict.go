package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// printFindings lists a verdict's findings, each with what to do.
func printFindings(out io.Writer, findings []readiness.Finding) {
	if len(findings) > 0 {
		fmt.Fprintln(out, "\nFindings:")
	}
	for _, f := range findings {
		heading := fmt.Sprintf("%s (%s)", strings.ToUpper(string(f.Level)), f.Kind)
		if f.Accepted {
			heading += ", accepted"
		}
		fmt.Fprint(out, asLines("  "+heading+": "+f.Cause, "    "+f.Remedy))
	}
}

// acceptHint says how to move despite the findings that stand and will not pass. It is empty if there are none.
func acceptHint(findings []readiness.Finding) string {
	var kinds []string
	for _, f := range findings {
		if f.Blocks() && !f.Routine && f.Kind != readiness.Copy && slices.Contains(readiness.Acceptable(), f.Kind) && !slices.Contains(kinds, string(f.Kind)) {
			kinds = append(kinds, string(f.Kind))
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return "To move all the same, give --accept " + strings.Join(kinds, ",") + "\n"
}

// verdictFlags are what ready and switchover share.
type verdictFlags struct {
	options move.SwitchoverOptions
	accept  []string
}

func (v *verdictFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&v.options.ConsumersOnly, "consumers-only", false, "move no producers, which go on writing to the source")
	flags.DurationVar(&v.options.Quiet, "quiet-period", 3*time.Second, "how long the source must have taken no record and no commit; unless set, longer for a client with a slower rhythm")
	flags.StringArrayVar(&v.accept, "accept", nil, "go ahead despite findings of these kinds, as in `KIND,...`")
}

func (v *verdictFlags) parse(cmd *cobra.Command, selected selectionFlags) (options move.SwitchoverOptions, err error) {
	options = v.options
	options.QuietIsSet = cmd.Flag("quiet-period").Changed
	if options.Timeout < 0 || options.Quiet < 0 {
		return options, errors.New("--timeout and --quiet-period cannot be negative")
	}
	for _, name := range splitNames(v.accept) {
		if !slices.Contains(readiness.Acceptable(), readiness.Kind(name)) {
			return options, fmt.Errorf("--accept %q is no kind that can be accepted; give some of %s", name, strings.Trim(fmt.Sprint(readiness.Acceptable()), "[]"))
		}
		options.Accept = append(options.Accept, readiness.Kind(name))
	}
	options.Selection, err = selected.selection()
	return options, err
}
