package kafka

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/internal/base/problem"
)

func handlerLogin(class, options string) []string {
	return append(oauthLogin("", options), "sasl.login.callback.handler.class="+class)
}

func bearerOf(message string) string {
	return strings.TrimRight(strings.TrimPrefix(message, "n,,\x01auth=Bearer "), "\x01")
}

func TestStrimzisOptionsChooseTheGrant(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		_ = r.ParseForm()
		fmt.Fprintf(w, `{"access_token":"%s:%s %s"}`, id, secret, r.PostForm.Encode())
	}))
	defer endpoint.Close()
	addr, latest := recordLogins(t, "")
	t.Setenv("OAUTH_TOKEN_ENDPOINT_URI", endpoint.URL)
	file := writeFile(t, []byte("from-file\n"))
	for options, want := range map[string]string{
		`oauth.client.secret=s oauth.scope=k oauth.sasl.extension.pool=blue`:           "me:s grant_type=client_credentials&scope=k\x01pool=blue",
		`oauth.refresh.token=r oauth.audience=a`:                                       ": audience=a&client_id=me&grant_type=refresh_token&refresh_token=r",
		`oauth.password.grant.username=u oauth.password.grant.password=p`:              ": client_id=me&grant_type=password&password=p&username=u",
		`oauth.client.assertion.type=t oauth.client.assertion.location="` + file + `"`: ": client_assertion=from-file&client_assertion_type=t&client_id=me&grant_type=client_credentials",
		`oauth.access.token.location="` + file + `"`:                                   "from-file",
	} {
		check(t, askRaw(t, mustOpen(t, addr, handlerLogin("io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler", "oauth.client.id=me "+options)...)))
		if got := bearerOf(latest()); got != want {
			t.Errorf("%s gives %q, want %q", options, got, want)
		}
	}
}

// With a key file, Google's library asks only the endpoint that the file names.
func TestGooglesTokenWrapsTheAccessTokenOfAKeyFile(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" || r.FormValue("assertion") == "" {
			http.Error(w, "hunter2", http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `{"access_token":"opaque","expires_in":3600}`)
	}))
	defer endpoint.Close()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	addr, latest := recordLogins(t, "")
	login := func(path string) error {
		file, err := json.Marshal(map[string]string{
			"type": "service_account", "client_email": "mirror@project.invalid", "token_uri": endpoint.URL + path,
			"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		})
		check(t, err)
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, file))
		return askRaw(t, mustOpen(t, addr, handlerLogin("com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler", "")...))
	}
	t.Setenv(googlePrincipalVariable, "")
	check(t, login("/token"))
	token, encode := bearerOf(latest()), base64.RawURLEncoding.EncodeToString
	if parts := strings.Split(token, "."); parts[0] != encode([]byte(`{"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"}`)) || parts[2] != encode([]byte("opaque")) {
		t.Errorf("the token is %s", token)
	}
	if c := claimsOf(token); c.Subject != "mirror@project.invalid" || c.Expires == 0 {
		t.Errorf("its claims are %+v", c)
	}
	err = login("/other")
	if wantProblem(t, err, problem.Login, "status 403"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q quotes the endpoint", err)
	}
}

// zone answers both kinds of lookup from one table.
type zone map[string][]string

func (z zone) LookupHost(_ context.Context, host string) ([]string, error) { return z[host], nil }

func (z zone) LookupAddr(_ context.Context, addr string) ([]string, error) { return z[addr], nil }

func TestABootstrapAliasBecomesTheNamesBehindIt(t *testing.T) {
	got := canonicalAddresses(zone{
		"kafka": {"10.0.0.1", "10.0.0.2"}, "10.0.0.1": {"one."}, "one": {"10.0.0.1"}, "10.0.0.2": {"forged."}, "forged": {"10.9.9.9"},
	}, []string{"kafka:9092", "one:9092", "unknown:9092"})
	if want := []string{"one:9092", "10.0.0.2:9092", "unknown:9092"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
