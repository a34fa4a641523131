package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Options describe a cluster. The zero value is one broker of Apache Kafka.
type Options struct {
	Brokers  int
	Settings []string // KEY=VALUE for every broker
	Relay    bool     // adds the listener Relayed, which leads through each broker's Relay

	Fake        bool // kfake in this process, which needs no Java but never opens a batch
	FakeOptions []kfake.Opt

	// Only for Apache Kafka.
	JVM       JVM
	Listeners map[string]string // further listeners: name to security protocol
	Racks     bool              // each broker has a rack of its own: see Broker.Rack
	ZooKeeper bool              // in place of KRaft; implied for Kafka 2
	Secured   bool              // it has an authorizer, and flows log in with SCRAM
}

// Relayed names the listener that Options.Relay adds.
const Relayed = "RELAYED"

// Cluster is a running cluster, real or fake.
type Cluster struct {
	// Brokers of a real cluster have ids from 1, and the first is also the controller, so faults
	// belong on the others. Those of a fake have ids from 0.
	Brokers []*Broker
	Client  *kgo.Client // bypasses the relays, and produces to the partition that a record names
	Admin   *kadm.Client
	Fake    *kfake.Cluster // nil for Apache Kafka

	owner     T // whose end stops the cluster
	options   Options
	id        string
	zookeeper string
	shared    bool // other tests use it too
}

// Start starts a cluster that ends with the test.
func Start(t T, options Options) *Cluster {
	t.Helper()
	return StartAll(t, options)[0]
}

// StartAll starts several clusters side by side.
func StartAll(t T, options ...Options) []*Cluster {
	t.Helper()
	clusters := make([]*Cluster, len(options))
	for i, o := range options {
		o.Brokers = cmp.Or(o.Brokers, 1)
		if o.Secured {
			o.Listeners, o.Settings = map[string]string{SCRAM: "SASL_PLAINTEXT"}, slices.Concat(securedSettings(), o.Settings)
		}
		c := &Cluster{owner: t, options: o, id: newClusterID()}
		if o.Fake {
			c.planFake(t)
		} else {
			c.planKafka(t)
		}
		c.launch(t)
		c.Client = c.NewClient(t)
		c.Admin = kadm.NewClient(c.Client)
		clusters[i] = c
	}
	for _, c := range clusters {
		c.waitReady(t)
		if c.options.Secured {
			c.admitFlows(t)
		}
	}
	return clusters
}

// Shared returns a function that gives every test of a package the same clusters, and starts
// them when it is first called.
func Shared(options ...Options) func(T) []*Cluster {
	var mu sync.Mutex
	var clusters []*Cluster
	return func(t T) []*Cluster {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if clusters == nil {
			clusters = StartAll(ownedBy{t, &processScope}, options...)
			for _, c := range clusters {
				c.shared = true
			}
		}
		return clusters
	}
}

// Bootstrap returns the cluster's bootstrap.servers.
func (c *Cluster) Bootstrap() string { return c.Via(plaintext) }

// Via returns the bootstrap.servers of a listener: Relayed, or one of Options.Listeners.
func (c *Cluster) Via(listener string) string {
	addrs := make([]string, len(c.Brokers))
	for i, b := range c.Brokers {
		addrs[i] = b.Via(listener)
	}
	return strings.Join(addrs, ",")
}

// NewClient returns a client like Cluster.Client, with further options.
func (c *Cluster) NewClient(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(c.Bootstrap(), ",")...),
		kgo.Dialer(c.dialDirectly),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(32 << 20),
		kgo.MetadataMinAge(metadataAge),
		kgo.UnknownTopicRetries(-1),
		kgo.DisableClientMetrics(),
	}, options...)...)
	Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// Kill ends every broker at once. A fake loses its data unless it was given kfake.DataDir.
func (c *Cluster) Kill() {
	if c.options.Fake {
		c.Fake.Close()
		return
	}
	for _, b := range c.Brokers {
		b.Kill()
	}
}

// Restart starts the brokers that are down, on their old addresses, and waits for them.
func (c *Cluster) Restart(t T) {
	t.Helper()
	c.launch(t)
	c.waitReady(t)
}

func (c *Cluster) launch(t T) {
	t.Helper()
	if c.options.Fake {
		c.launchFake(t)
		return
	}
	for _, b := range c.Brokers {
		if b.Process == nil || !b.Running() {
			b.launch(t)
		}
	}
}

func (c *Cluster) waitReady(t T) {
	t.Helper()
	for _, b := range c.Brokers {
		b.waitReady(t)
	}
	retry(t, "all brokers to join", func(ctx context.Context) error {
		metadata, err := c.metadata(ctx)
		if err == nil && len(metadata.Brokers) < len(c.Brokers) {
			return fmt.Errorf("%d of %d have", len(metadata.Brokers), len(c.Brokers))
		}
		return err
	})
}

// newClusterID returns a UUID in Kafka's spelling that cannot be mistaken for a flag.
func newClusterID() string {
	return base64.RawURLEncoding.EncodeToString([]byte(rand.Text()[:16]))
}
