package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/worker"
)

type runFlags struct {
	clusters   []string
	watch      bool
	http       httpFlags
	cpuProfile string
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE [--clusters X Y]",
		Short: "Run a worker that copies the file's flows",
		Long: `Run copies every enabled flow of a MirrorMaker 2 properties file, of Connect JSON or of a Strimzi resource.
Start it on more machines with the same file to share the work and to survive the loss of one.

A cluster that is down holds up only its own flows, and the log says why. SIGTERM or Ctrl-C lets the
batches in flight finish, journals the positions and exits 0. SIGHUP applies the changed file.`,
		Example: `  kferry run mm2.properties
  kferry run mm2.properties --clusters backup --listen 0.0.0.0:6670`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 1 && len(flags.clusters) == 0 {
				return fmt.Errorf("run takes one file; see '%s --help'", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// As with MirrorMaker 2, --clusters takes all the words that follow it.
			flags.clusters = append(flags.clusters, args[1:]...)
			return runWorker(cmd, args[0], flags)
		},
	}
	cmd.Flags().StringSliceVar(&flags.clusters, "clusters", nil, "run only the flows into these clusters, as in `X Y`")
	cmd.Flags().BoolVar(&flags.watch, "watch-config", false, "apply the file whenever it changes, as SIGHUP does")
	flags.http.addTo(cmd)
	flags.http.addSecurityTo(cmd)
	cmd.Flags().StringVar(&flags.cpuProfile, "cpu-profile", "", "write a CPU profile to this `file`")
	cmd.Flag("cpu-profile").Hidden = true
	return cmd
}

func runWorker(cmd *cobra.Command, path string, flags runFlags) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	log, err := newLogger(cmd)
	if err != nil {
		return err
	}
	file, err := config.Load(path, config.Options{Clusters: flags.clusters})
	if err != nil {
		return err
	}
	w, err := worker.New(file, log)
	if err != nil {
		return err
	}
	defer w.Close()
	w.Hangups, w.Watch = hangups, flags.watch
	if flags.cpuProfile != "" {
		stop, err := profileCPU(flags.cpuProfile)
		if err != nil {
			return err
		}
		defer stop()
	}

	switch server, err := flags.http.listen(cmd, log); {
	case err == nil:
		defer serve(cmd, server, w.Monitors)()
	case errors.Is(err, api.ErrDefaultTaken):
		log.Warn("copying without HTTP", "cause", err, "remedy", "give this worker another address with --listen")
	default:
		return err
	}
	return w.Run(cmd.Context())
}

func profileCPU(path string) (stop func(), err error) {
	out, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(out); err != nil {
		out.Close()
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		out.Close()
	}, nil
}
