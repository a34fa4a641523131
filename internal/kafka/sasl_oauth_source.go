package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/config"
)

const (
	endpointKey         = "sasl.oauthbearer.token.endpoint.url"
	maxTokenAnswerBytes = 1 << 20
)

type tokenSource func(context.Context) (token, error)

func newTokenSource(settings config.SASL, log *slog.Logger) (tokenSource, error) {
	switch {
	case settings.OAuth.FromGoogle:
		return googleToken, nil
	case settings.OAuth.FromStrimzi:
		return strimziOptions(settings.Login).tokenSource(log)
	case !settings.OAuth.Endpoint.IsSet():
		return newUnsecuredTokens(settings.Login)
	}
	endpoint := settings.OAuth.Endpoint.Reveal()
	if address, err := url.Parse(endpoint); err == nil && isTokenFile(settings) {
		read := func(context.Context) (token, error) {
			text, err := readKeyFile(endpointKey, cmp.Or(address.Opaque, address.Path))
			return newToken(strings.TrimSpace(text.Reveal())), err
		}
		_, err := read(context.Background())
		return read, err
	}
	address, err := parseTokenEndpoint(endpointKey, endpoint)
	if err != nil {
		return nil, err
	}
	return newTokenEndpoint(address, settings, log)
}

func clientCredentials(settings config.SASL) (id, secret string) {
	return cmp.Or(settings.OAuth.ClientID, settings.Login.Option("clientId")), cmp.Or(settings.OAuth.ClientSecret.Reveal(), settings.Login.Option("clientSecret"))
}

func isTokenFile(settings config.SASL) bool {
	return strings.HasPrefix(strings.ToLower(settings.OAuth.Endpoint.Reveal()), "file:")
}

// tokenEndpoint gets tokens with the client credentials grant. It is written out because Kafka sends
// the id and secret unencoded by default, which golang.org/x/oauth2 cannot do.
type tokenEndpoint struct {
	address    *url.URL
	id, secret string
	form       func() (url.Values, error)
	setting    string // that has the address
	keys       *tlsKeys
}

func newTokenEndpoint(address *url.URL, settings config.SASL, log *slog.Logger) (tokenSource, error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	e := tokenEndpoint{address: address, setting: endpointKey, form: func() (url.Values, error) { return form, nil }}
	e.id, e.secret = clientCredentials(settings)
	if settings.OAuth.URLEncode {
		e.id, e.secret = url.QueryEscape(e.id), url.QueryEscape(e.secret)
	}
	if scope := cmp.Or(settings.OAuth.Scope, settings.Login.Option("scope")); scope != "" {
		form.Set("scope", scope)
	}
	tlsSettings, err := settings.Login.EndpointTLS()
	if settings.OAuth.TLS != nil {
		tlsSettings = *settings.OAuth.TLS
	}
	if err == nil {
		e.keys, err = loadTLSKeys(tlsSettings, log)
	}
	return e.fetch, err
}

func (e tokenEndpoint) fetch(ctx context.Context) (token, error) {
	name := "the OAuth token endpoint at " + e.address.Host
	asked := time.Now()
	form, err := e.form()
	if err != nil {
		return token{}, err
	}
	status, body, err := e.post(ctx, form)
	if err != nil {
		return token{}, loginProblem(fmt.Sprintf("%s cannot be reached: %v", name, Innermost(err)),
			"check "+e.setting+"; for a private certificate authority, put ssl.truststore.location among the options in sasl.jaas.config")
	}
	var answer struct {
		Token     string      `json:"access_token"`
		ExpiresIn json.Number `json:"expires_in"`
		Error     string      `json:"error"`
	}
	_ = json.Unmarshal(body, &answer) // whatever is missing is reported below
	if status/100 != 2 {
		// Only the standard codes are shown: free text might repeat the credentials.
		cause := fmt.Sprintf("%s answered with status %d", name, status)
		if slices.Contains([]string{"invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "unauthorized_client", "unsupported_grant_type"}, answer.Error) {
			cause += " (" + answer.Error + ")"
		}
		return token{}, loginProblem(cause, "check the client id, secret and scope, and "+e.setting)
	}
	if answer.Token == "" {
		return token{}, loginProblem(name+" answered without an access_token", "check "+e.setting)
	}
	t := newToken(answer.Token)
	if seconds, err := answer.ExpiresIn.Float64(); t.expires.IsZero() && err == nil {
		t.expires = asked.Add(time.Duration(seconds * float64(time.Second)))
	}
	return t, nil
}

func (e tokenEndpoint) post(ctx context.Context, form url.Values) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	if e.secret != "" {
		req.SetBasicAuth(e.id, e.secret)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	// A bare transport follows no redirect, so the credentials go nowhere else.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: e.keys.config(e.address.Hostname()), DisableKeepAlives: true}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxTokenAnswerBytes))
	return resp.StatusCode, body, err
}

// newUnsecuredTokens makes the unsigned tokens that Kafka's login module gives test clusters.
func newUnsecuredTokens(login config.JAAS) (tokenSource, error) {
	texts := optionsWithPrefix(login, "unsecuredLoginStringClaim_")
	if len(texts) == 0 {
		return nil, configProblem("OAUTHBEARER has no source of tokens", "set "+endpointKey)
	}
	lifetime, err := strconv.ParseInt(cmp.Or(login.Option("unsecuredLoginLifetimeSeconds"), "3600"), 10, 32)
	if err != nil {
		return nil, configProblem("unsecuredLoginLifetimeSeconds is not a whole number", "correct it in sasl.jaas.config")
	}
	return func(context.Context) (token, error) {
		now := time.Now().Unix()
		claims := map[string]any{"iat": now, "exp": now + lifetime}
		for name, text := range texts {
			claims[name] = text
		}
		for name, list := range optionsWithPrefix(login, "unsecuredLoginListClaim_") {
			if list != "" {
				claims[name] = strings.Split(list[1:], list[:1]) // it begins with its own separator
			}
		}
		payload, err := json.Marshal(claims)
		encode := base64.RawURLEncoding.EncodeToString
		return newToken(encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + "."), err
	}, nil
}
