// Package registry talks to a Schema Registry, in Confluent's API.
package registry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/base/wait"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/kafka"
)

const (
	requestTimeout = 2 * time.Minute // of a whole answer, which may be a long list
	firstPause     = 100 * time.Millisecond
	failedTries    = 4 // at a server that fails, before it counts as down
	longestLimit   = time.Minute
)

// Client is one context of a registry. It is safe for concurrent use.
type Client struct {
	Name    string // for messages
	Context string

	api   *sr.Client
	https *kafka.HTTPS
}

// Open reads the key files, and does not touch the network. The Client must be closed.
func Open(settings config.Registry, log *slog.Logger) (*Client, error) {
	c := &Client{Name: "the registry of " + settings.Cluster, Context: settings.Context}
	var err error
	if c.https, err = kafka.NewHTTPS(settings.TLS, settings.OAuth, log); err != nil {
		p := *problem.From(err)
		p.Cause = c.Name + ": " + p.Cause
		return nil, &p
	}
	// A redirect would take the login elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	options := []sr.ClientOpt{
		sr.URLs(settings.URLs...), sr.DefaultSchemaContext(settings.Context), sr.UserAgent("kferry"), sr.BearerToken(settings.Token.Reveal()),
		sr.HTTPClient(&http.Client{Transport: patient{c.https}, Timeout: requestTimeout, CheckRedirect: stay}),
		sr.PreReq(func(req *http.Request) error {
			for name, value := range map[string]string{"target-sr-cluster": settings.LogicalCluster, "Confluent-Identity-Pool-Id": settings.IdentityPool} {
				if value != "" {
					req.Header.Set(name, value)
				}
			}
			return nil
		}),
	}
	if user, password, ok := strings.Cut(settings.UserInfo.Reveal(), ":"); ok {
		options = append(options, sr.BasicAuth(user, password))
	}
	c.api, err = sr.NewClient(options...)
	return c, err
}

// Close closes the connections.
func (c *Client) Close() { c.https.Close() }

// patient repeats a request that meets a rate limit or a server's failure. All of kferry's are safe to repeat.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(req *http.Request) (*http.Response, error) {
	began := time.Now()
	for try := 1; ; try++ {
		resp, err := p.next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		pause := firstPause << min(try-1, 5)
		if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil && resp.StatusCode == http.StatusTooManyRequests {
			pause = max(pause, time.Duration(seconds)*time.Second)
		}
		limited := resp.StatusCode == http.StatusTooManyRequests && time.Since(began)+pause < longestLimit
		if !limited && (resp.StatusCode < http.StatusInternalServerError || try >= failedTries) {
			return resp, nil
		}
		_ = resp.Body.Close()
		if !wait.For(req.Context(), pause) {
			return nil, req.Context().Err()
		}
		if req = req.Clone(req.Context()); req.GetBody != nil {
			req.Body, _ = req.GetBody() // of bytes, so it cannot fail
		}
	}
}

// ErrDown is in the error of a registry that cannot be used at all, and is none of a request's doing.
var ErrDown = errors.New("the registry is down")

// Refusal is a registry's answer that it will not do what was asked.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == http.StatusNotFound
}

// do returns ctx's error, a *Refusal, or a problem with ErrDown.
func (c *Client) do(ctx context.Context, method, path string, body, answer any, params ...sr.Param) error {
	err := c.api.Do(sr.WithParams(ctx, params...), method, path, body, answer)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	answered, ok := errors.AsType[*sr.ResponseError](err)
	if login, failed := errors.AsType[*problem.Problem](err); failed {
		return c.down("cannot be logged in to: "+login.Cause, "check its bearer.auth.* keys")
	} else if unsent, failed := errors.AsType[*url.Error](err); failed {
		c.https.Close() // in case its key files have been replaced
		return c.down("cannot be reached: "+kafka.Innermost(unsent).Error(), "check that it runs, and its schema.registry.url and schema.registry.ssl.* keys")
	} else if !ok {
		return c.down("does not answer as a Schema Registry does", "check its schema.registry.url")
	}
	// Only a registry's own words are shown: a proxy's page might repeat the login.
	switch status := answered.StatusCode; {
	case status == http.StatusUnauthorized:
		return c.down("refuses the login", "check its basic.auth.* or bearer.auth.* keys")
	case status == http.StatusForbidden:
		return c.down("denies "+method+" "+firstSegment(path), "give kferry's user the rights that docs/schemas.md lists")
	case status < http.StatusBadRequest, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return c.down(fmt.Sprintf("answers with status %d", status), "look in its log, and check its schema.registry.url")
	case answered.ErrorCode == 0:
		return &Refusal{status, fmt.Sprintf("status %d", status)}
	}
	return &Refusal{answered.StatusCode, fmt.Sprintf("%.300s (error %d)", answered.Message, answered.ErrorCode)}
}

// read is do for a request that no working registry refuses.
func (c *Client) read(ctx context.Context, path string, answer any, params ...sr.Param) error {
	err := c.do(ctx, http.MethodGet, path, nil, answer, params...)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return c.down("refuses GET "+firstSegment(path)+": "+refusal.Message, "check its schema.registry.url; if it is no registry with Confluent's API, "+CopyTheTopic)
	}
	return err
}

// CopyTheTopic is the way out for a registry that kferry cannot work with.
const CopyTheTopic = "set kferry.schemas.enabled = false and copy the source registry's _schemas topic instead, as docs/schemas.md describes"

func (c *Client) down(fault, remedy string) error {
	return &problem.Problem{Kind: problem.Schemas, Cause: c.Name + " " + fault, Remedy: remedy, Err: ErrDown}
}

func firstSegment(path string) string { return "/" + strings.Split(path, "/")[1] }

// local takes this context off a subject's name, where a registry puts it there. A name in another context keeps that.
func (c *Client) local(subject string) string {
	if c.Context == "" {
		return strings.TrimPrefix(subject, ":.:")
	}
	return strings.TrimPrefix(subject, ":"+c.Context+":")
}
