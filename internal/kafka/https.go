package kafka

import (
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/kferry/kferry/internal/config"
)

const (
	httpTimeout = 10 * time.Second
	// idleHTTPConns is more than the requests that kferry has out to one server.
	idleHTTPConns = 16
)

// HTTPS reaches the services beside a cluster, with the same key files and tokens as brokers take. It must be closed.
type HTTPS struct {
	keys   *tlsKeys
	tokens *tokenCache // nil without OAuth

	mu     sync.Mutex
	byHost map[string]*http.Transport
}

// NewHTTPS reads the key files. If oauth has a mechanism, each request gets a bearer token.
func NewHTTPS(settings config.TLS, oauth config.SASL, log *slog.Logger) (h *HTTPS, err error) {
	h = &HTTPS{byHost: map[string]*http.Transport{}}
	if h.keys, err = loadTLSKeys(settings, log); err == nil && oauth.Mechanism != "" {
		h.tokens, err = newTokenCache(oauth, log)
	}
	return h, err
}

// RoundTrip implements http.RoundTripper.
func (h *HTTPS) RoundTrip(req *http.Request) (*http.Response, error) {
	if h.tokens == nil {
		return h.transport(req.URL.Hostname()).RoundTrip(req)
	}
	t, err := h.tokens.get(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+t.text.Reveal())
	resp, err := h.transport(req.URL.Hostname()).RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		h.tokens.refused()
	}
	return resp, err
}

func (h *HTTPS) transport(host string) *http.Transport {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byHost[host] == nil {
		dialer := &net.Dialer{Timeout: httpTimeout}
		h.byHost[host] = &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, TLSClientConfig: h.keys.config(host),
			TLSHandshakeTimeout: httpTimeout, ResponseHeaderTimeout: httpTimeout, MaxIdleConnsPerHost: idleHTTPConns, IdleConnTimeout: maxIdle,
		}
	}
	return h.byHost[host]
}

// Close closes the connections. The next request reads the key files again.
func (h *HTTPS) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, transport := range h.byHost {
		transport.CloseIdleConnections()
	}
	clear(h.byHost)
}
