package cutover

import (
	"context"
	"log/slog"
	"slices"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/scan"
	"github.com/kferry/kferry/internal/store"
)

// OpenHandover connects to a flow's clusters as its workers do, and reads its journal.
func OpenHandover(ctx context.Context, flow config.Flow, log *slog.Logger) (h Handover, closeAll func(), err error) {
	var closers []func()
	closeAll = func() {
		for _, closer := range slices.Backward(closers) {
			closer()
		}
	}
	var clusters []*scan.Cluster
	for _, settings := range []config.Client{flow.Consumer, flow.Producer, flow.TargetAdmin} {
		client, err := kafka.Open(settings, log)
		if err != nil {
			closeAll()
			return h, nil, err
		}
		cluster := scan.New(client)
		clusters, closers = append(clusters, cluster), append(closers, client.Close, cluster.Close)
	}
	h = Handover{Flow: flow, Source: clusters[0], Target: clusters[1], Admin: clusters[2].Client}
	if h.Journal, err = store.Open(ctx, h.Target, flow.JournalTopic()); err != nil {
		closeAll()
		return h, nil, err
	}
	closers = append(closers, h.Journal.Close)
	return h, closeAll, nil
}
