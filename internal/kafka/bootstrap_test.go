package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/problem"
)

func refuses(context.Context) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

// amongDeadServers runs a test on a fake clock, for each way to be dead. Its client has nine bootstrap
// servers, of which one lives while the flag is set.
func amongDeadServers(t *testing.T, test func(t *testing.T, c *Client, oneLives *atomic.Bool)) {
	for name, death := range map[string]hush{"drops packets": dropsPackets, "never greets": neverGreets, "refuses": refuses} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var network kfake.VirtualNetwork
				fake, err := kfake.NewCluster(kfake.ListenFn(network.Listen), kfake.Ports(1))
				check(t, err)
				defer fake.Close()
				var servers []string
				for port := range 9 {
					servers = append(servers, fmt.Sprintf("localhost:%d", 1+port))
				}
				c, err := Open(config.Client{Cluster: "A", Bootstrap: servers}, slog.New(slog.DiscardHandler))
				check(t, err)
				defer c.Close()
				var oneLives atomic.Bool
				c.dialer.connect = func(ctx context.Context, kind, addr string) (net.Conn, error) {
					if oneLives.Load() && addr == fake.ListenAddrs()[0] {
						return network.DialContext(ctx, kind, addr)
					}
					return death(ctx)
				}
				test(t, c, &oneLives)
			})
		})
	}
}

func TestOneLiveBootstrapServerIsEnough(t *testing.T) {
	for range 5 { // franz-go starts at a random one
		amongDeadServers(t, func(t *testing.T, c *Client, oneLives *atomic.Bool) {
			oneLives.Store(true)
			for range 20 {
				_, err := c.ClusterID(t.Context())
				check(t, err)
			}
		})
	}
}

func TestDeadBootstrapServersAreReportedInTimeAndTriedAgain(t *testing.T) {
	amongDeadServers(t, func(t *testing.T, c *Client, oneLives *atomic.Bool) {
		for range 5 {
			began := time.Now()
			_, err := c.ClusterID(t.Context())
			wantProblem(t, err, problem.Unreachable, "localhost:")
			if took := time.Since(began); took > connectTimeout+retryTimeout {
				t.Errorf("the request took %s", took)
			}
		}
		oneLives.Store(true)
		for back := time.Now(); ; time.Sleep(time.Second) {
			if _, err := c.ClusterID(t.Context()); err == nil {
				return
			} else if time.Since(back) > 2*silenceMemory {
				t.Fatalf("the server is back, and the request gave %v", err)
			}
		}
	})
}
