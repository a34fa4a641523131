package schemas_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/kferry/kferry/test/harness"
	"github.com/kferry/kferry/test/pki"
)

const password = "open-sesame-7431"

func TestLoginsWorkAndAreNeverPrinted(t *testing.T) {
	m := newMirror(t)
	m.source.Register(t, m.Topic(t, "orders", 1)+"-value", harness.Avro("Order", 1))
	authority := pki.NewAuthority("registries")
	serve := func(clients tls.ClientAuthType, handler http.HandlerFunc) string {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue("registry", "127.0.0.1").TLS()}, ClientAuth: clients, ClientCAs: authority.Pool()}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.URL
	}
	isBasic := func(req *http.Request) bool {
		user, given, _ := req.BasicAuth()
		return user == "ferry" && given == password
	}
	guarded := serve(tls.NoClientCert, func(w http.ResponseWriter, req *http.Request) {
		switch login := req.Header.Get("Authorization"); {
		case req.URL.Path == "/token" && isBasic(req):
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"expires_in":600}`, password)
		case isBasic(req), login == "Bearer "+password && req.Header.Get("target-sr-cluster") == "lsrc-1":
			m.target.ServeHTTP(w, req)
		default:
			_, given, _ := req.BasicAuth()
			http.Error(w, "no entry with "+login+given, http.StatusUnauthorized)
		}
	})
	mutual := serve(tls.RequireAndVerifyClientCert, m.target.ServeHTTP)
	client := authority.Issue("ferry")
	keystore := harness.WriteFile(t, "keystore.pem", string(client.KeyPEM(password))+string(client.ChainPEM()))
	trust := "schema.registry.ssl.truststore.location=" + harness.WriteFile(t, "authority.pem", string(authority.ChainPEM()))

	for name, lines := range map[string][]string{
		"user info":  {"schema.registry.url=" + guarded, "basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=ferry:" + password},
		"prefixed":   {"schema.registry.url=" + guarded, "schema.registry.basic.auth.user.info=ferry:" + password},
		"in the URL": {"schema.registry.url=" + strings.Replace(guarded, "//", "//ferry:"+password+"@", 1)},
		"token":      {"schema.registry.url=" + guarded, "bearer.auth.token=" + password, "bearer.auth.logical.cluster=lsrc-1"},
		"OAuth": {
			"schema.registry.url=" + guarded, "bearer.auth.credentials.source=OAUTHBEARER", "bearer.auth.issuer.endpoint.url=" + guarded + "/token",
			"bearer.auth.client.id=ferry", "bearer.auth.client.secret=" + password, "bearer.auth.logical.cluster=lsrc-1",
		},
		"mutual TLS": {"schema.registry.url=" + mutual, "schema.registry.ssl.keystore.location=" + keystore, "schema.registry.ssl.key.password=" + password},
	} {
		// Each is tried as it is, and with a wrong password, of which nothing may show either.
		for code, secret := range []string{password, password + "x"} {
			var settings []string
			for _, line := range slices.Concat(lines, []string{trust}) {
				settings = append(settings, m.TargetAlias+"."+strings.ReplaceAll(line, password, secret))
			}
			if said := says(t, code, m.Flow, m.file(t, settings...), "check", "registry of "+m.TargetAlias); strings.Contains(said, password) {
				t.Errorf("%s: the password is printed:\n%s", name, said)
			}
		}
	}
	says(t, 1, m.Flow, m.file(t, m.TargetAlias+".schema.registry.url="+guarded), "check", "unknown authority")
	says(t, 1, m.Flow, m.file(t, m.TargetAlias+".schema.registry.url="+mutual, m.TargetAlias+"."+trust), "check", "cannot be reached")
}
