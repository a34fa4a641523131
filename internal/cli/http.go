package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/inspect/status"
)

// httpFlags say how a command serves the API and the dashboard.
type httpFlags struct{ api.Options }

func (f *httpFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Address, "listen", api.DefaultAddress, "the `address` of the dashboard, the API and the metrics; port 0 picks one")
	cmd.Flags().StringSliceVar(&f.Hosts, "http-host", nil, "answer to this `name` besides localhost, as behind a reverse proxy")
}

func (f *httpFlags) addSecurityTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.CertFile, "http-cert", "", "serve HTTPS with the PEM certificate in this `file`")
	cmd.Flags().StringVar(&f.KeyFile, "http-key", "", "the `file` with that certificate's PEM key")
	cmd.Flags().StringVar(&f.UsersFile, "http-users", "", "ask for a login from this `file` of name:password lines, as 'htpasswd -B' writes")
}

// listen fails with api.ErrDefaultTaken only if --listen was not given.
func (f *httpFlags) listen(cmd *cobra.Command, log *slog.Logger) (*api.Server, error) {
	options := f.Options
	if !cmd.Flag("listen").Changed {
		options.Address = ""
	}
	return api.Listen(options, log)
}

// serve answers for the flows until stop is called, and so also while a worker drains.
func serve(cmd *cobra.Command, server *api.Server, monitors func() []*status.Monitor) (stop func()) {
	flows := func() (flows []api.Flow) {
		for _, monitor := range monitors() {
			flows = append(flows, monitor)
		}
		return flows
	}
	return parallel.Start(context.WithoutCancel(cmd.Context()), func(ctx context.Context) { server.Serve(ctx, flows) })
}
