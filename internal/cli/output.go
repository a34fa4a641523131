package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
)

func addLogFlags(root *cobra.Command) {
	root.PersistentFlags().String("log-level", "info", "least level to log: debug, info, warn or error")
	root.PersistentFlags().String("log-format", "text", "log format: text or json")
}

// newLogger returns the log that the flags ask for. It goes to stderr: stdout is for results.
func newLogger(cmd *cobra.Command) (*slog.Logger, error) {
	var level slog.Level
	name := cmd.Flag("log-level").Value.String()
	if err := level.UnmarshalText([]byte(name)); err != nil {
		return nil, fmt.Errorf("--log-level %q is unknown; use debug, info, warn or error", name)
	}
	options := &slog.HandlerOptions{Level: level}
	switch format := cmd.Flag("log-format").Value.String(); format {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
	default:
		return nil, fmt.Errorf("--log-format %q is unknown; use text or json", format)
	}
}

// printJSON writes a result as one line of JSON.
func printJSON(out io.Writer, result any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printResult writes a command's result to stdout, as JSON or as text that is printable already.
func printResult(cmd *cobra.Command, asJSON bool, result any, text string) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), result)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// asLines makes text of lines that may hold users' or brokers' words.
func asLines(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(problem.Printable(line) + "\n")
	}
	return text.String()
}

// forPeople is where text goes: stdout, unless that is kept for JSON.
func forPeople(cmd *cobra.Command, asJSON bool) io.Writer {
	if asJSON {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

func warn(cmd *cobra.Command, text string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "kferry: warning:", problem.Printable(text))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}
