package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/move"
)

type strandedCommand struct {
	flow   flowFlags
	export string
	json   bool
}

func newStrandedCommand() *cobra.Command {
	var s strandedCommand
	cmd := &cobra.Command{
		Use:   "stranded --config FILE [--source A --target B] [--export FILE]",
		Short: "List the records that a failover left on the source, and what became of each",
		Long: `Stranded reads them from the source, so that has to be back. A record has crossed late, is still waiting, or was
held back: because its key was written on the target since, or because it is the state of an application.
--export writes each as a line of JSON, with its key, value and headers in base64. Export soon: compaction
removes the ones that were superseded.`,
		Example: "  kferry stranded --config mm2.properties --source A --target B --export stranded.jsonl",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	s.flow.addTo(cmd)
	cmd.Flags().StringVar(&s.export, "export", "", "write the records to this new `file`")
	cmd.Flags().BoolVar(&s.json, "json", false, "print the list as JSON")
	return cmd
}

// exportedRecord is a line of an export. A null key or value stays null.
type exportedRecord struct {
	Topic     string           `json:"topic"`
	Partition int32            `json:"partition"`
	Offset    int64            `json:"offset"`
	Timestamp int64            `json:"timestamp"`
	Fate      move.Fate        `json:"fate"`
	Key       []byte           `json:"key"`
	Value     []byte           `json:"value"`
	Headers   []exportedHeader `json:"headers,omitempty"`
}

type exportedHeader struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

func (s *strandedCommand) run(cmd *cobra.Command) error {
	mover, closeFlow, err := s.flow.mover(cmd, flow.OnSource|flow.OnTarget)
	if err != nil {
		return err
	}
	defer closeFlow()
	var report *move.Leftovers
	if s.export == "" {
		report, err = mover.Stranded(cmd.Context(), nil)
	} else {
		report, err = s.exportAll(cmd.Context(), mover)
	}
	if err != nil {
		return err
	}
	return printResult(cmd, s.json, report, strandedText(report))
}

// exportAll never replaces a file, which may hold records that the source has since removed.
func (s *strandedCommand) exportAll(ctx context.Context, mover *move.Mover) (*move.Leftovers, error) {
	file, err := os.OpenFile(s.export, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; give --export the name of a new file", err)
	}
	out := bufio.NewWriter(file)
	report, err := mover.Stranded(ctx, func(r move.StrandedRecord) error {
		line := exportedRecord{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Fate: r.Fate, Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			line.Headers = append(line.Headers, exportedHeader{h.Key, h.Value})
		}
		return printJSON(out, line)
	})
	if err = errors.Join(err, out.Flush(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(s.export))
	}
	return report, nil
}

func strandedText(report *move.Leftovers) string {
	if len(report.Partitions) == 0 {
		return asLines(report.Source + " has no records that a failover has stranded.")
	}
	words := map[move.Fate]string{
		move.Waiting:    "no worker has dealt with them yet",
		move.Crossed:    "copied late",
		move.Superseded: "held back: their keys were written on " + report.Target + " since",
		move.State:      "held back: an application's own state",
	}
	rows := [][]string{{"TOPIC", "PARTITION", "RECORDS", "FIRST", "LAST", "FATE", ""}}
	for _, l := range report.Partitions {
		note := words[l.Fate]
		if l.Removed > 0 {
			note += fmt.Sprintf("; %s has removed %d more", report.Source, l.Removed)
		}
		rows = append(rows, []string{l.Topic, decimal(int64(l.Partition)), decimal(l.Records), decimal(l.First), decimal(l.Last), string(l.Fate), note})
	}
	return display.Table("", rows)
}
