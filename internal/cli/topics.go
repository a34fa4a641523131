package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// newTopicsCommand has one file for each of its modes, which adds its own flags.
func newTopicsCommand() *cobra.Command {
	var asJSON bool
	var description describeFlags
	cmd := &cobra.Command{
		Use:     "topics",
		Short:   "Describe a cluster's partitions, as kafka-topics does",
		Example: "  kferry topics --bootstrap-server localhost:9092 --describe --under-min-isr-partitions",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if description.wanted {
				return description.run(cmd, asJSON)
			}
			return errors.New("there is nothing to do without --describe; see 'kferry topics --help'")
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	description.register(cmd)
	return cmd
}
