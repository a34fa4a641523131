package kafka

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// tokenRetryPause keeps many connections from each asking a failing endpoint in turn.
const tokenRetryPause = time.Second

type token struct {
	text    config.Secret
	subject string
	expires time.Time // zero if unknown; such a token is not kept
}

type claims struct {
	Subject string  `json:"sub"`
	Email   string  `json:"email"`
	Expires float64 `json:"exp"`
}

// claimsOf reads what it can from a JWT. Checking it is the broker's job.
func claimsOf(text string) (c claims) {
	if parts := strings.Split(text, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &c)
	}
	return c
}

func newToken(text string) token {
	t := token{text: config.NewSecret(text)}
	if c := claimsOf(text); c.Expires > 0 {
		t.subject, t.expires = c.Subject, time.UnixMilli(int64(c.Expires*1000))
	}
	return t
}

// tokenCache shares one token among a client's connections, and replaces it on the first login after
// most of its lifetime. If that fails, the old token serves until it expires.
type tokenCache struct {
	fetch    func(context.Context) (token, error)
	factor   float64
	problems *problem.Log

	fetching sync.Mutex
	failure  error // of the latest fetch
	failedAt time.Time

	mu        sync.Mutex // never held across a fetch
	current   token
	refreshAt time.Time
}

func newTokenCache(settings config.SASL, log *slog.Logger) (*tokenCache, error) {
	fetch, err := newTokenSource(settings, log)
	if err != nil {
		return nil, err
	}
	// Sessions end with their token, so the next one must come a little sooner than that.
	cache := &tokenCache{fetch: fetch, factor: min(settings.OAuth.RefreshFactor, 0.9), problems: problem.NewLog(log)}
	if isTokenFile(settings) || settings.OAuth.FromStrimzi && strimziOptions(settings.Login).hasToken() {
		cache.factor = 0
	}
	return cache, nil
}

func newOAuth(settings config.SASL, log *slog.Logger) (*mechanism, error) {
	cache, err := newTokenCache(settings, log)
	if err != nil {
		return nil, err
	}
	extensions := optionsWithPrefix(settings.Login, "extension_")
	if settings.OAuth.FromStrimzi {
		extensions = optionsWithPrefix(settings.Login, "oauth.sasl.extension.")
	}
	begin := func(ctx context.Context, addr string) (sasl.Session, []byte, error) {
		t, err := cache.get(ctx)
		if err != nil {
			return nil, nil, err
		}
		auth := oauth.Auth{Token: t.text.Reveal(), Extensions: extensions}
		session, first, err := auth.AsMechanism().Authenticate(ctx, addr)
		return oauthSession{session, cache}, first, err
	}
	user := func() string {
		t, _ := cache.held()
		return t.subject
	}
	return &mechanism{config.MechanismOAuth, begin, user}, nil
}

func (c *tokenCache) held() (t token, refreshAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current, c.refreshAt
}

func (c *tokenCache) hold(t token, refreshAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.refreshAt = t, refreshAt
}

func (c *tokenCache) get(ctx context.Context) (token, error) {
	c.fetching.Lock()
	defer c.fetching.Unlock()
	old, refreshAt := c.held()
	if time.Now().Before(refreshAt) {
		return old, nil
	}
	if time.Since(c.failedAt) >= tokenRetryPause {
		fresh, err := c.fetch(ctx)
		if err == nil {
			c.hold(fresh, time.Now().Add(time.Duration(c.factor*float64(max(time.Until(fresh.expires), 0)))))
			c.problems.Report("refreshing the OAuth token", nil)
			return fresh, nil
		}
		if ctx.Err() != nil {
			return token{}, ctx.Err()
		}
		c.failure, c.failedAt = err, time.Now()
	}
	if time.Now().Before(old.expires) {
		c.problems.Report("refreshing the OAuth token", c.failure)
		return old, nil
	}
	return token{}, c.failure
}

// refused has the token replaced soon. A broker may refuse a token in date, as after its issuer changes keys.
func (c *tokenCache) refused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if soon := time.Now().Add(tokenRetryPause); soon.Before(c.refreshAt) {
		c.refreshAt = soon
	}
}

// oauthSession tells the cache when a broker refuses its token.
type oauthSession struct {
	sasl.Session
	cache *tokenCache
}

func (s oauthSession) Challenge(refusal []byte) (bool, []byte, error) {
	if len(refusal) > 0 {
		s.cache.refused()
	}
	return s.Session.Challenge(refusal)
}

func optionsWithPrefix(login config.JAAS, prefix string) map[string]string {
	options := map[string]string{}
	for name, value := range login.Options {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			options[rest] = value.Reveal()
		}
	}
	return options
}
