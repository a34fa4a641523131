package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/record/batch"
)

// ownMetas returns the flow's records in srm-meta.internal, of which there is one for each alias that its
// target has had. It reports whether that topic may not be read.
func (g Guard) ownMetas(ctx context.Context) (metas []flow.Meta, hidden bool, err error) {
	metas, _, err = flow.NewMetaReader(g.Flow.To.Logs).Read(ctx)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		asAdmin := logs.New(g.Flow.To.Admin)
		defer asAdmin.Close()
		metas, _, err = flow.NewMetaReader(asAdmin).Read(ctx)
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, true, nil
	}
	return slices.DeleteFunc(metas, func(meta flow.Meta) bool { return meta.Source != g.Flow.Source }), false, err
}

// survivor returns the first of the flow's former copies that still holds records. Where srm-meta.internal
// may not be read, it goes by the records in the copies that the flow would make.
func (g Guard) survivor(ctx context.Context) (string, error) {
	metas, hidden, err := g.ownMetas(ctx)
	if err != nil {
		return "", err
	}
	var copies []topicNames
	if !hidden {
		for _, meta := range metas {
			for _, topic := range meta.Topics {
				copies = append(copies, topicNames{topic.Source, topic.Target})
			}
		}
		return firstWhere(ctx, copies, atOnce, g.holdsRecords)
	}
	mirrors, err := g.Flow.MirrorsUnder(ctx, config.Lists{})
	if err != nil {
		return "", err
	}
	for _, m := range mirrors {
		copies = append(copies, namesOf(m))
	}
	return firstWhere(ctx, copies, searchesAtOnce, g.holdsChains)
}

// firstWhere returns the first name on the target of the copies that pass a test, or "".
func firstWhere(ctx context.Context, copies []topicNames, limit int, test func(context.Context, topicNames) (bool, error)) (string, error) {
	slices.SortFunc(copies, func(a, b topicNames) int { return cmp.Compare(a.target, b.target) })
	passes := make([]bool, len(copies))
	err := parallel.Try(ctx, copies, limit, func(ctx context.Context, i int, copied topicNames) (err error) {
		passes[i], err = test(ctx, copied)
		if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, batch.ErrUnreadable) {
			return nil // each lane still looks at its own target
		}
		return err
	})
	if first := slices.Index(passes, true); first >= 0 && err == nil {
		return copies[first].target, nil
	}
	return "", err
}

// firstUsed returns the first partition of a topic on the target that has, or has had, any record. Records
// that retention has removed count, since consumers have read them.
func (g Guard) firstUsed(ctx context.Context, topic string) (*logs.Partition, error) {
	partitions, err := g.Flow.To.Logs.Partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		end, err := p.End(ctx, batch.Uncommitted)
		if err != nil {
			return nil, err
		}
		if end > 0 {
			return p, nil
		}
	}
	return nil, nil
}

func (g Guard) holdsRecords(ctx context.Context, copied topicNames) (bool, error) {
	used, err := g.firstUsed(ctx, copied.target)
	return used != nil, err
}

// holdsChains reports whether a copy has records of its source topic that a flow wrote.
func (g Guard) holdsChains(ctx context.Context, copied topicNames) (bool, error) {
	target, err := g.firstUsed(ctx, copied.target)
	if target == nil {
		return false, err
	}
	source, err := g.Flow.From.Logs.Partition(ctx, copied.topic, target.Index)
	if err != nil {
		return false, err
	}
	found, err := logs.AnyCopy(ctx, source, target, logs.Search{Filter: g.Flow.RecordFilter(source.Topic)})
	return found.Chained, err
}

// lostLists returns the live lists that the flow last put in srm-meta.internal.
func (g Guard) lostLists(ctx context.Context) (map[journal.List][]string, error) {
	metas, _, err := g.ownMetas(ctx)
	if len(metas) == 0 {
		return nil, err
	}
	at := slices.IndexFunc(metas, func(meta flow.Meta) bool { return meta.Target == g.Flow.Target })
	return metas[max(at, 0)].Lists, nil
}
