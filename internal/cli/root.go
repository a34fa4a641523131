// Package cli is kferry's command line. Each command has a file, and only parses, calls and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/version"
)

const (
	exitDone      = 0
	exitNo        = 1
	exitCannotRun = 2
)

// errAnswerIsNo ends a command that ran and has printed why its answer is no.
var errAnswerIsNo = errors.New("the answer is no")

// Main runs one command and returns the process's exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errAnswerIsNo):
		return exitNo
	case root.Flag("log-format").Value.String() == "json":
		p := problem.From(err)
		slog.New(slog.NewJSONHandler(stderr, nil)).Error(err.Error(), "kind", p.Kind, "cause", p.Cause, "remedy", p.Remedy)
	default:
		fmt.Fprintln(stderr, "kferry:", problem.Printable(err.Error()))
	}
	return exitCannotRun
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "kferry",
		Short:         "Replicate Kafka topics between clusters, from a MirrorMaker 2 file",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addLogFlags(root)
	root.AddCommand(
		// One line per command, in alphabetical order.
		newAccessCommand(),
		newCheckCommand(),
		newClientsCommand(),
		newDemoCommand(),
		newFailoverCommand(),
		newGroupsCommand(),
		newHandbackCommand(),
		newHistoryCommand(),
		newLimitCommand(),
		newOffsetsCommand(),
		newPauseCommand(),
		newReadyCommand(),
		newResetCommand(),
		newResumeCommand(),
		newRetireCommand(),
		newRollbackCommand(),
		newRunCommand(),
		newSchemasCommand(),
		newSkipCommand(),
		newStatusCommand(),
		newStrandedCommand(),
		newSwitchoverCommand(),
		newTopicsCommand(),
		newTranslateCommand(),
		newVerifyCommand(),
		newVersionCommand(),
	)
	return root
}
