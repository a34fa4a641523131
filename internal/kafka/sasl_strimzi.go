package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/kferry/kferry/internal/config"
)

const strimziEndpoint = "token.endpoint.uri"

// strimziOptions are the settings of Strimzi's OAuth handler, named here without their "oauth.".
type strimziOptions config.JAAS

// get looks where the handler does: in Java's properties, the environment, and the login module's options.
func (o strimziOptions) get(name string) string {
	name = "oauth." + name
	return cmp.Or(javaProperty(name), os.Getenv(strings.ToUpper(strings.ReplaceAll(name, ".", "_"))), config.JAAS(o).Option(name))
}

// has and read are for a value that may also be in a file, which is read each time.
func (o strimziOptions) has(name string) bool {
	return o.get(name) != "" || o.get(name+".location") != ""
}

func (o strimziOptions) read(name string) (string, error) {
	path := o.get(name + ".location")
	if path == "" {
		return o.get(name), nil
	}
	text, err := readKeyFile("oauth."+name+".location", path)
	return strings.TrimSpace(text.Reveal()), err
}

func (o strimziOptions) hasToken() bool { return o.has("access.token") }

func (o strimziOptions) check() error {
	switch endpoint := o.get(strimziEndpoint); {
	case o.hasToken():
		return nil
	case endpoint == "" || o.get("client.id") == "":
		return configProblem("Strimzi's OAuth handler has no source of tokens", "put oauth."+strimziEndpoint+" and oauth.client.id, or oauth.access.token, in sasl.jaas.config")
	case o.get("client.secret") == "" && o.get("password.grant.username") == "" && !o.has("refresh.token") && !o.has("client.assertion"):
		return configProblem("Strimzi's OAuth handler has nothing to log in with", "put oauth.client.secret, oauth.client.assertion or oauth.refresh.token in sasl.jaas.config")
	case strings.Contains(endpoint, "${"):
		return nil
	default:
		_, err := parseTokenEndpoint("oauth."+strimziEndpoint, endpoint)
		return err
	}
}

func (o strimziOptions) tokenSource(log *slog.Logger) (tokenSource, error) {
	if o.hasToken() {
		return func(context.Context) (token, error) {
			text, err := o.read("access.token")
			return newToken(text), err
		}, nil
	}
	e := tokenEndpoint{setting: "oauth." + strimziEndpoint, id: o.get("client.id"), secret: o.get("client.secret"), form: o.grant}
	var err error
	if e.address, err = parseTokenEndpoint(e.setting, o.get(strimziEndpoint)); err != nil {
		return nil, err
	}
	const hostCheck = "ssl.endpoint.identification.algorithm"
	_, hostCheckSet := o.Options["oauth."+hostCheck]
	e.keys, err = loadTLSKeys(config.TLS{
		Truststore: o.get("ssl.truststore.location"), TruststorePassword: config.NewSecret(o.get("ssl.truststore.password")),
		Certificates: o.get("ssl.truststore.certificates"), SkipHostCheck: hostCheckSet && o.get(hostCheck) == "",
	}, log)
	return e.fetch, err
}

// grant is the request for a token.
func (o strimziOptions) grant() (url.Values, error) {
	form := url.Values{}
	set := func(field, value string) {
		if value != "" {
			form.Set(field, value)
		}
	}
	refresh, refreshErr := o.read("refresh.token")
	assertion, assertionErr := o.read("client.assertion")
	switch user := o.get("password.grant.username"); {
	case refresh != "":
		form = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refresh}}
	case user != "":
		form = url.Values{"grant_type": {"password"}, "username": {user}, "password": {o.get("password.grant.password")}}
	case assertion != "":
		set("client_assertion", assertion)
		set("client_assertion_type", cmp.Or(o.get("client.assertion.type"), "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"))
		fallthrough
	default:
		set("grant_type", cmp.Or(o.get("client.credentials.grant.type"), "client_credentials"))
	}
	if o.get("client.secret") == "" {
		set("client_id", o.get("client.id"))
	}
	set("scope", o.get("scope"))
	set("audience", o.get("audience"))
	return form, cmp.Or(refreshErr, assertionErr)
}
