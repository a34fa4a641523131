package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/demo"
)

type demoFlags struct {
	duration time.Duration
	http     httpFlags
	json     bool
}

func newDemoCommand() *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch kferry copy between two embedded clusters",
		Long: `Demo starts two small clusters inside this process, writes records to both, and runs the real engine
between them, with its dashboard. One topic flows both ways, a consumer group falls behind, and a lane is
blocked and recovers. At the end, or on Ctrl-C, it compares both sides. It needs no Kafka and no network.`,
		Example: `  kferry demo
  kferry demo --duration 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, flags) },
	}
	cmd.Flags().DurationVar(&flags.duration, "duration", 30*time.Second, "how long to write records")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print each event as a line of JSON, and the result as the last")
	flags.http.addTo(cmd)
	return cmd
}

func runDemo(cmd *cobra.Command, flags demoFlags) error {
	if flags.duration <= 0 {
		return fmt.Errorf("--duration %s leaves no time for a demo; give one such as 30s or 10m", flags.duration)
	}
	log, err := newLogger(cmd)
	if err != nil {
		return err
	}
	if !cmd.Flag("log-level").Changed {
		log = slog.New(slog.DiscardHandler) // the demo tells what matters
	}
	server, err := flags.http.listen(cmd, log)
	if errors.Is(err, api.ErrDefaultTaken) {
		server, err = api.Listen(api.Options{Address: "127.0.0.1:0", Hosts: flags.http.Hosts}, log)
	}
	if err != nil {
		return err
	}
	defer server.Close()
	d, err := demo.New(context.WithoutCancel(cmd.Context()), log)
	if err != nil {
		return err
	}
	defer d.Close()
	defer serve(cmd, server, d.Monitors)()

	var screen demoScreen = demoLines{cmd.OutOrStdout()}
	if !flags.json {
		screen = newDemoText(cmd.OutOrStdout(), flags.duration)
	}
	east, west := d.Addresses()
	screen.start(demoStart{Event: "start", Dashboard: server.URL(), East: east, West: west})
	result, err := d.Run(cmd.Context(), flags.duration, screen.event)
	if err != nil {
		return err
	}
	screen.end(result)
	if result.Differences > 0 {
		return errAnswerIsNo
	}
	return nil
}
