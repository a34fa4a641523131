package demo

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	east = "east"
	west = "west"

	// These bound the demo's memory: retention frees only whole segments.
	segmentBytes    = "262144"
	retentionMillis = "90000"

	// This topic is written in transactions, and its copy has identical offsets even so.
	payments = "payments"

	// The copy of this topic has a size limit that one record is made to break.
	invoices     = "invoices"
	loweredLimit = 64_000
	raisedLimit  = 1 << 20
	largeInvoice = 200_000
)

type topic struct {
	name       string
	partitions int32
	rates      map[string]float64 // records a second, by the cluster that they are written to
}

var topics = []topic{
	{"orders", 3, map[string]float64{east: 450, west: 300}},
	{payments, 3, map[string]float64{east: 250}},
	{"clicks", 4, map[string]float64{east: 1200}},
	{invoices, 2, map[string]float64{east: 120}},
	{"inventory", 2, map[string]float64{west: 400}},
}

// site is a cluster, and a client that plays its users.
type site struct {
	name    string
	cluster *kfake.Cluster
	client  *kgo.Client
	payer   *kgo.Client
	admin   *kadm.Client
	counts  map[string]*atomic.Int64 // of the records that its users have written, by topic
}

func openSite(ctx context.Context, name string) (*site, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("kferry-demo-"+name),
		kfake.BrokerConfigs(map[string]string{"log.segment.bytes": segmentBytes}))
	if err != nil {
		return nil, err
	}
	s := &site{name: name, cluster: cluster, counts: map[string]*atomic.Int64{}}
	options := []kgo.Opt{
		kgo.SeedBrokers(s.address()), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
	}
	if s.client, err = kgo.NewClient(options...); err != nil {
		return s, err
	}
	if s.payer, err = kgo.NewClient(append(options, kgo.TransactionalID(payments))...); err != nil {
		return s, err
	}
	s.admin = kadm.NewClient(s.client)
	for _, t := range topics {
		s.counts[t.name] = new(atomic.Int64)
		if t.rates[name] == 0 && t.name != invoices {
			continue // kferry creates it
		}
		if _, err := s.admin.CreateTopic(ctx, t.partitions, 1, map[string]*string{"retention.ms": new(retentionMillis)}, t.name); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *site) close() {
	if s == nil {
		return
	}
	for _, client := range []*kgo.Client{s.client, s.payer} {
		if client != nil {
			client.Close()
		}
	}
	s.cluster.Close()
}

func (s *site) address() string { return s.cluster.ListenAddrs()[0] }

func (s *site) written(topic string) int64 { return s.counts[topic].Load() }

// ends returns nothing for a topic that is not there yet.
func (s *site) ends(ctx context.Context, topics ...string) kadm.OffsetsList {
	listed, _ := s.admin.ListEndOffsets(ctx, topics...)
	return slices.DeleteFunc(listed.Offsets().Sorted(), func(end kadm.Offset) bool { return end.At < 0 })
}

// size counts the records that a topic has ever held.
func (s *site) size(ctx context.Context, topic string) (size int64) {
	for _, end := range s.ends(ctx, topic) {
		size += end.At
	}
	return size
}

func (s *site) limitInvoices(ctx context.Context, bytes int) error {
	change := kadm.AlterConfig{Op: kadm.SetConfig, Name: "max.message.bytes", Value: new(strconv.Itoa(bytes))}
	answers, err := s.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{change}, invoices)
	if err == nil && len(answers) == 1 {
		err = answers[0].Err
	}
	return err
}

func (s *site) tidy() {
	s.cluster.ApplyRetention()
	s.cluster.Compact()
}
