// Package kafka connects to clusters: a franz-go client for ordinary requests, raw connections for
// Fetch and Produce, TLS and SASL for both, and plain words for what goes wrong.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kferry/kferry/internal/base/coalesce"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

const (
	softwareName    = "kferry"
	softwareVersion = "1"

	// A request gives up after about ten seconds, so that its caller can say why it is failing.
	// Retries outlast one attempt to connect, so that a silent bootstrap server does not hide the next.
	connectTimeout = 5 * time.Second
	answerTimeout  = 10 * time.Second
	retryTimeout   = 6 * time.Second

	// kadm answers from cached metadata up to this age.
	metadataMinAge = 250 * time.Millisecond
)

// Client talks to one cluster under one identity.
type Client struct {
	*kgo.Client
	Alias string

	admin     *kadm.Client
	id        string
	settings  config.Client
	log       *slog.Logger
	dialer    dialer
	mechanism *mechanism // nil without SASL
	history   history
	throttles *throttles
	scope     *coalesce.Scope // of the requests that AskAny has out
	buffers   sync.Pool       // of *[]byte, shared by the raw connections to encode requests

	fewReplicas sync.Once
}

// Open returns a client. It reads and checks key files, and touches the network only to look up canonical names. The extra
// options override kferry's own.
func Open(settings config.Client, log *slog.Logger, extra ...kgo.Opt) (*Client, error) {
	c, err := open(settings, log, extra)
	if err != nil {
		p, ok := errors.AsType[*problem.Problem](err)
		if !ok {
			p = &problem.Problem{Cause: err.Error(), Remedy: "check its bootstrap.servers and client settings"}
		}
		return nil, &problem.Problem{Kind: problem.Config, Cause: clusterName(settings.Cluster) + ": " + p.Cause, Remedy: p.Remedy, Err: err}
	}
	return c, nil
}

func open(settings config.Client, log *slog.Logger, extra []kgo.Opt) (*Client, error) {
	if len(settings.Bootstrap) == 0 {
		return nil, errors.New("there is no address to connect to")
	}
	if settings.Canonical {
		settings.Bootstrap = canonicalAddresses(net.DefaultResolver, settings.Bootstrap)
	}
	c := &Client{
		Alias:     settings.Cluster,
		id:        cmp.Or(settings.ID, softwareName),
		settings:  settings,
		log:       log.With("cluster", settings.Cluster),
		dialer:    dialer{connect: new(net.Dialer).DialContext, silences: newSilences(settings.Bootstrap)},
		throttles: newThrottles(),
		scope:     coalesce.NewScope(),
		buffers:   sync.Pool{New: func() any { return new([]byte) }},
	}
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), greetingVersion)
	options := []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.SeedBrokers(settings.Bootstrap...),
		kgo.ClientID(c.id),
		kgo.Rack(settings.Rack),
		kgo.SoftwareNameAndVersion(softwareName, softwareVersion),
		kgo.Dialer(c.dialForClient),
		kgo.RequestTimeoutOverhead(answerTimeout),
		kgo.RetryTimeout(retryTimeout),
		kgo.MetadataMinAge(metadataMinAge),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(&c.history, throttleHook{c}),
		kgo.WithLogger(debugLog{c.log}),
	}
	var err error
	if settings.Security.UsesTLS() {
		if c.dialer.keys, err = loadTLSKeys(settings.Security.TLS, c.log); err != nil {
			return nil, err
		}
	}
	if settings.Security.UsesSASL() {
		if c.mechanism, err = newMechanism(settings.Security.SASL, c.log); err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(c.mechanism))
	}
	if c.Client, err = kgo.NewClient(append(options, extra...)...); err != nil {
		return nil, err
	}
	c.admin = kadm.NewClient(c.Client)
	return c, nil
}

// Close ends the requests that are out. Raw connections are their users' to close.
func (c *Client) Close() {
	c.Client.Close()
	c.scope.Close()
	c.dialer.silences.close()
}

// ClusterID asks the cluster for its id. Errors are explained.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all of them
	resp, err := req.RequestWith(ctx, c.Client)
	if err != nil {
		return "", c.Explain(err, Need{})
	}
	if resp.ClusterID == nil || *resp.ClusterID == "" {
		return "", &problem.Problem{Kind: problem.Other, Cause: c.name() + " reports no cluster id", Remedy: "wait until it has started, or upgrade its brokers"}
	}
	return *resp.ClusterID, nil
}

func (c *Client) name() string { return clusterName(c.Alias) }

func clusterName(alias string) string {
	if alias == "" {
		return "the cluster"
	}
	return "cluster " + alias
}

// history remembers what has become of the franz-go client's connections.
type history struct {
	// The cluster has served a request. From then on, a broker that hangs up has gone away, and is no
	// sign of wrong security settings.
	served atomic.Bool
	missed atomic.Bool // an attempt to connect has failed
}

// isSeeking says that a bootstrap server could not be reached, and no other has been found yet.
func (h *history) isSeeking() bool { return h.missed.Load() && !h.served.Load() }

func (h *history) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if _, ok := errors.AsType[*connError](err); ok {
		h.missed.Store(true)
	}
}

func (h *history) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil && key == kmsg.Metadata.Int16() {
		h.served.Store(true)
	}
}

// debugLog passes franz-go's log on at debug level: what matters in it reaches users as a problem.
type debugLog struct{ log *slog.Logger }

func (d debugLog) Level() kgo.LogLevel {
	if d.log.Enabled(context.Background(), slog.LevelDebug) {
		return kgo.LogLevelInfo
	}
	return kgo.LogLevelNone
}

func (d debugLog) Log(_ kgo.LogLevel, message string, keysAndValues ...any) {
	d.log.Debug("kafka client: "+message, keysAndValues...)
}
