package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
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
