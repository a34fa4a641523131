package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
)

const registryPrefix = "schema.registry."

// Registry is how to reach a cluster's Schema Registry.
type Registry struct {
	Cluster string   // alias in `clusters`
	URLs    []string // without a login or a context
	Context string   // with its leading dot; empty for the default one
	TLS     TLS

	UserInfo Secret // user:password
	Token    Secret
	OAuth    SASL // where tokens come from, if it has a mechanism

	LogicalCluster, IdentityPool string // for Confluent Cloud
}

func registryKeys() []key {
	keys := []key{{registryPrefix + "url", scopeCluster, honoured, "", "The URLs of a cluster's registry. One may end in `/contexts/.NAME`."}}
	keys = append(keys, rows(scopeCluster, honoured, "Its login: see [Schemas](schemas.md#logins).", `
		basic.auth.credentials.source basic.auth.user.info bearer.auth.credentials.source bearer.auth.token bearer.auth.issuer.endpoint.url
		bearer.auth.client.id bearer.auth.client.secret bearer.auth.scope bearer.auth.logical.cluster bearer.auth.identity.pool.id`)...)
	for _, row := range connectionKeys() {
		if strings.HasPrefix(row.name, "ssl.") {
			keys = append(keys, key{registryPrefix + row.name, scopeCluster, honoured, "", "Its TLS, as for brokers."})
		}
	}
	return keys
}

// onCluster returns the spellings of a key of one of the flow's clusters. Confluent's clients take the keys of a login with a prefix too.
func (r flowReader) onCluster(alias, name string) (keys []string) {
	for _, name := range []string{name, registryPrefix + name} {
		keys = append(append(keys, r.connectorLevel(r.sideOf(alias)+".cluster."+name)...), alias+"."+name)
	}
	return keys
}

func (r flowReader) sideOf(alias string) string {
	if alias == r.source {
		return "source"
	}
	return "target"
}

// clusterKey is the usual way to write such a key in this file.
func (r flowReader) clusterKey(alias, name string) string {
	if r.connect != nil {
		return r.sideOf(alias) + ".cluster." + name
	}
	return alias + "." + name
}

// registry reads a cluster's. It may inherit the login of a client of the brokers.
func (r flowReader) registry(alias, side string, brokers Client) Registry {
	found := map[string]*entry{}
	in := securityKeyValues{values: map[string]string{}}
	for _, row := range registryKeys() {
		if e := r.pick(r.onCluster(alias, row.name)...); e != nil {
			name := strings.TrimPrefix(row.name, registryPrefix)
			found[name], in.values[name] = e, e.value
			r.record(side+".", row.name, e)
		}
	}
	in.place = func(name string) string {
		return cmp.Or(found[name], &entry{written: r.clusterKey(alias, name)}).place()
	}
	registry := Registry{Cluster: alias, LogicalCluster: in.text("bearer.auth.logical.cluster"), IdentityPool: in.text("bearer.auth.identity.pool.id")}
	r.readURLs(&registry, found["url"])
	var err error
	if registry.TLS, err = parseTLS(in); err == nil {
		err = registry.readLogin(in, brokers.Security.SASL)
	}
	if p := problem.From(err); p != nil {
		r.fail(p.Cause, p.Remedy)
	}
	return registry
}

func (r *reader) readURLs(registry *Registry, e *entry) {
	for text := range strings.FieldsSeq(strings.ReplaceAll(e.value, ",", " ")) {
		address, err := url.Parse(text)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery+address.Fragment != "" || strings.Contains(address.Path, "@") {
			r.refuse(e, "is not a list of URLs", "write each as https://host:port, with commas between them and any login in basic.auth.user.info")
			return
		}
		if password, ok := address.User.Password(); ok {
			registry.UserInfo = NewSecret(address.User.Username() + ":" + password)
		}
		var context string
		address.Path, context, _ = strings.Cut(strings.TrimRight(address.Path, "/"), "/contexts/")
		if context = strings.TrimPrefix(strings.Trim(context, ":"), "."); context != "" {
			registry.Context = "." + context
		}
		address.User, address.RawPath = nil, ""
		registry.URLs = append(registry.URLs, address.String())
	}
	if registry.URLs == nil {
		r.refuse(e, "is empty", "set it to https://host:port, or remove it")
	}
	e.parsed = !strings.Contains(e.value, "@")
}

// readLogin takes whichever login the keys give, unless a credentials.source chooses.
func (g *Registry) readLogin(in securityKeyValues, brokers SASL) error {
	const basicKey, bearerKey, issuerKey = "basic.auth.credentials.source", "bearer.auth.credentials.source", "bearer.auth.issuer.endpoint.url"
	basic, bearer := strings.ToUpper(in.text(basicKey)), strings.ToUpper(in.text(bearerKey))
	if err := cmp.Or(
		in.requireChoice(basicKey, cmp.Or(basic, "URL"), "URL", "USER_INFO", "SASL_INHERIT"),
		in.requireChoice(bearerKey, cmp.Or(bearer, "STATIC_TOKEN"), "STATIC_TOKEN", "OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT"),
	); err != nil {
		return err
	}
	require := func(names ...string) error {
		if at := slices.IndexFunc(names, func(name string) bool { return in.text(name) == "" }); at >= 0 {
			return securityProblem(in.place(names[at])+" is not set, and the registry's login needs it", "set it")
		}
		return nil
	}
	switch {
	case bearer == "SASL_OAUTHBEARER_INHERIT":
		if g.OAuth = brokers; brokers.Mechanism != MechanismOAuth || brokers.OAuth.FromAWS {
			return securityProblem(in.place(bearerKey)+" inherits an OAuth login that the brokers' client lacks", "use OAUTHBEARER or STATIC_TOKEN")
		}
	case bearer == "OAUTHBEARER", bearer == "" && in.text(issuerKey) != "":
		g.OAuth = SASL{Mechanism: MechanismOAuth, OAuth: OAuth{
			Endpoint: in.secret(issuerKey), ClientID: in.text("bearer.auth.client.id"), ClientSecret: in.secret("bearer.auth.client.secret"),
			Scope: in.text("bearer.auth.scope"), RefreshFactor: usualRefreshFactor, TLS: new(g.TLS),
		}}
		return require(issuerKey, "bearer.auth.client.id", "bearer.auth.client.secret")
	case in.text("bearer.auth.token") != "":
		g.Token = in.secret("bearer.auth.token")
	case basic == "SASL_INHERIT":
		if g.UserInfo = NewSecret(brokers.Login.Option("username") + ":" + brokers.Login.Option("password")); brokers.Login.Option("password") == "" {
			return securityProblem(in.place(basicKey)+" inherits a password that the brokers' client lacks", "use USER_INFO")
		}
	case basic == "USER_INFO", in.text("basic.auth.user.info") != "":
		if g.UserInfo = in.secret("basic.auth.user.info"); !strings.Contains(g.UserInfo.Reveal(), ":") {
			return securityProblem(in.place("basic.auth.user.info")+" is not a login", "write it as user:password")
		}
	}
	return nil
}
