package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/internal/offsets/offsetfile"
)

type offsetsCommand struct {
	flow         flowFlags
	group, to    string
	export, json bool
}

func newOffsetsCommand() *cobra.Command {
	var o offsetsCommand
	cmd := &cobra.Command{
		Use:   "offsets --config FILE [--source A --target B] --group G --export [--to FILE]",
		Short: "Print a group's offsets, translated for the target",
		Long: `Translates the group's offsets on the source as they are now, and changes nothing. The rows are
topic,partition,offset, as kafka-consumer-groups --reset-offsets --from-file reads them.

If the source is gone, it gives the group's checkpoints. It exits 1 if the group has no offsets to translate.`,
		Example: "  kferry offsets --config mm2.properties --group billing --export --to billing.csv",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.flow.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.group, "group", "", "the consumer group")
	flags.BoolVar(&o.export, "export", false, "print the offsets as CSV")
	flags.StringVar(&o.to, "to", "", "write to this `file` instead of stdout")
	flags.BoolVar(&o.json, "json", false, "print JSON instead, which also says whether each offset is exact")
	return cmd
}

func (o *offsetsCommand) run(cmd *cobra.Command) error {
	if o.group == "" || !o.export && !o.json {
		return fmt.Errorf("offsets needs --group and --export; see '%s --help'", cmd.CommandPath())
	}
	mover, closeFlow, err := o.flow.moverWithAnySource(cmd)
	if err != nil {
		return err
	}
	defer closeFlow()
	group, err := mover.Export(cmd.Context(), o.group)
	if err != nil {
		return refusedIf(cmd, move.ErrNoOffsets, err)
	}

	var out bytes.Buffer
	if o.json {
		err = printJSON(&out, struct {
			Group   string            `json:"group"`
			Offsets []move.OffsetMove `json:"offsets"`
			Notes   []string          `json:"notes,omitempty"`
		}{group.Name, group.Offsets, group.Notes})
	} else {
		var rows offsetfile.File
		for _, offset := range group.Offsets {
			rows.Positions = append(rows.Positions, offsetfile.Position{Topic: offset.Topic, Partition: offset.Partition, Offset: offset.New})
		}
		out.WriteString(rows.String())
		for _, note := range group.Notes {
			fmt.Fprintln(cmd.ErrOrStderr(), "Note:", problem.Printable(note))
		}
	}
	if o.to != "" {
		return errors.Join(err, os.WriteFile(o.to, out.Bytes(), 0o644))
	}
	_, written := out.WriteTo(cmd.OutOrStdout())
	return errors.Join(err, written)
}
