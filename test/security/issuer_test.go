//go:build kafka

package security_test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

const tokenLifetime = 10 * time.Second

// issuer is an OAuth token endpoint under the site's authority. Its tokens are unsigned, which the
// brokers' default validator expects; it still checks their scope and expiry.
type issuer struct{ url string }

func startIssuer(t *testing.T) issuer {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if secret != password || r.PostFormValue("grant_type") != "client_credentials" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		claims := fmt.Sprintf(`{"sub":%q,"scope":%q,"exp":%.3f}`, id, r.PostFormValue("scope"), float64(time.Now().Add(tokenLifetime).UnixMilli())/1000)
		encode := base64.RawURLEncoding.EncodeToString
		fmt.Fprintf(w, `{"access_token":"%s.%s."}`, encode([]byte(`{"alg":"none"}`)), encode([]byte(claims)))
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{site.authority.Issue("issuer", "127.0.0.1").TLS()}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return issuer{server.URL}
}

func (i issuer) login(secret, scope string) login {
	options := fmt.Sprintf("clientId=mirror clientSecret=%q scope=%q ssl.truststore.location=%q", secret, scope, site.truststore)
	return saslLogin("OAUTHBEARER", options).with(
		"sasl.oauthbearer.token.endpoint.url="+i.url,
		"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler")
}
