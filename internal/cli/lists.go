package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/flow/orders"
)

// listFlags are those with which `kferry topics` and `kferry groups` edit a flow's live lists.
type listFlags struct {
	flow                         flowFlags
	list                         bool
	allow, unallow, deny, undeny []string
}

const listHelp = `A name is copied if the file or the whitelist includes it, and neither the file nor the blacklist
excludes it. Entries are names or Java regular expressions. The lists are stored on the target: they need
no running worker, outlast restarts and take effect within seconds.`

func (l *listFlags) register(cmd *cobra.Command) {
	l.flow.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&l.list, "list", false, "print the flow's whitelist and blacklist")
	flags.StringArrayVar(&l.allow, "add", nil, "put `PATTERN,...` on the whitelist")
	flags.StringArrayVar(&l.unallow, "remove", nil, "take `PATTERN,...` off the whitelist")
	flags.StringArrayVar(&l.deny, "add-blacklist", nil, "put `PATTERN,...` on the blacklist")
	flags.StringArrayVar(&l.undeny, "remove-blacklist", nil, "take `PATTERN,...` off the blacklist")
}

func (l *listFlags) wanted() bool {
	return l.list || len(l.allow)+len(l.unallow)+len(l.deny)+len(l.undeny) > 0
}

func (l *listFlags) run(cmd *cobra.Command, subject orders.Subject, asJSON bool) error {
	edit := orders.Edit{
		Allow: orders.SplitPatterns(l.allow), Unallow: orders.SplitPatterns(l.unallow),
		Deny: orders.SplitPatterns(l.deny), Undeny: orders.SplitPatterns(l.undeny),
	}
	if err := edit.Check(); err != nil { // with no wait for a cluster
		return err
	}
	taker, closeFlow, err := l.flow.orders(cmd)
	if err != nil {
		return err
	}
	defer closeFlow()
	lists, err := taker.Edit(cmd.Context(), subject, edit)
	if err != nil {
		return err
	}
	for _, warning := range lists.Warnings {
		warn(cmd, warning)
	}
	var lines []string
	if l.list {
		lines = slices.Concat([]string{"Current whitelist:"}, lists.Whitelist, []string{"Current blacklist:"}, lists.Blacklist)
	}
	return printResult(cmd, asJSON, lists, asLines(append(lines, "Done.")...))
}
