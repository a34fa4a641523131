package config

import (
	"cmp"
	"fmt"
	"strings"
)

const kafkaSecurity = "org.apache.kafka.common.security."

// addSecurity turns a cluster's tls and authentication into a client's keys. Secrets become references to mounted files.
func (c *strimziConnector) addSecurity(prefix string, cluster yamlNode) {
	tls, auth := cluster.get("tls"), cluster.get("authentication")
	set := func(key, value string) { c.set(prefix+key, value, cmp.Or(auth, tls)) }
	if trusted := c.certificates(secretProvider, tls.get("trustedCertificates")); trusted != "" {
		c.set(prefix+"ssl.truststore.certificates", trusted, tls)
	}
	protocol := map[bool]string{true: "SSL", false: "PLAINTEXT"}[tls.exists()]
	usesSASL := true
	switch kind := auth.get("type").text(); kind {
	case "":
		usesSASL = false
		if auth.exists() {
			c.err = cmp.Or(c.err, fmt.Errorf("the authentication at line %d has no type", auth.line()))
		}
	case "tls":
		pair := auth.get("certificateAndKey")
		set("ssl.keystore.certificate.chain", c.secret(secretProvider, cmp.Or(pair, auth), "certificate"))
		set("ssl.keystore.key", c.secret(secretProvider, cmp.Or(pair, auth), "key"))
		protocol, usesSASL = "SSL", false
	case "plain", "scram-sha-256", "scram-sha-512":
		module := map[bool]string{true: "plain.PlainLoginModule", false: "scram.ScramLoginModule"}[kind == "plain"]
		set("sasl.mechanism", strings.ToUpper(kind))
		set("sasl.jaas.config", fmt.Sprintf(`%s required username="%s" password="%s";`,
			kafkaSecurity+module, escapeJAAS(auth.get("username").text()), c.secret(jaasSecretProvider, cmp.Or(auth.get("passwordSecret"), auth), "password")))
	case "oauth":
		set("sasl.mechanism", MechanismOAuth)
		set("sasl.login.callback.handler.class", strimziOAuthHandler)
		set("sasl.jaas.config", kafkaSecurity+"oauthbearer.OAuthBearerLoginModule required"+c.oauthOptions(auth)+";")
	case "custom":
		usesSASL = auth.get("sasl").text() == "true"
		c.addConfig(auth.get("config"), prefix)
	default:
		c.err = cmp.Or(c.err, fmt.Errorf("the authentication at line %d has the type %s, and not tls, plain, scram-sha-256, scram-sha-512, oauth or custom", auth.line(), Quote(kind)))
	}
	if usesSASL {
		protocol = "SASL_" + protocol
	}
	if protocol != "PLAINTEXT" {
		set("security.protocol", protocol)
	}
}

func (c *strimziConnector) oauthOptions(auth yamlNode) string {
	var options strings.Builder
	add := func(name, escaped string) { fmt.Fprintf(&options, ` "oauth.%s"="%s"`, escapeJAAS(name), escaped) }
	for field, value := range auth.fields() {
		if option := map[string]string{
			"clientId": "client.id", "tokenEndpointUri": "token.endpoint.uri", "scope": "scope", "audience": "audience", "username": "password.grant.username",
			"accessTokenLocation": "access.token.location", "clientAssertionLocation": "client.assertion.location", "clientAssertionType": "client.assertion.type",
			"grantType": "client.credentials.grant.type",
		}[field]; option != "" {
			add(option, escapeJAAS(value.text()))
		}
		if option := map[string]string{
			"clientSecret": "client.secret", "accessToken": "access.token", "refreshToken": "refresh.token", "clientAssertion": "client.assertion",
		}[field]; option != "" {
			add(option, c.secret(jaasSecretProvider, value, "key"))
		}
	}
	if password := auth.get("passwordSecret"); password.exists() {
		add("password.grant.password", c.secret(jaasSecretProvider, password, "password"))
	}
	if trusted := c.certificates(jaasSecretProvider, auth.get("tlsTrustedCertificates")); trusted != "" {
		add("ssl.truststore.certificates", escapeJAAS(trusted))
	}
	if auth.get("disableTlsHostnameVerification").text() == "true" {
		add("ssl.endpoint.identification.algorithm", "")
	}
	for name, value := range auth.get("saslExtensions").fields() {
		add("sasl.extension."+name, escapeJAAS(value.text()))
	}
	return options.String()
}

func (c *strimziConnector) certificates(provider string, list yamlNode) string {
	var references []string
	for _, item := range list.list() {
		field := "certificate"
		if item.get("pattern").exists() {
			field = "pattern"
		}
		references = append(references, c.secret(provider, item, field))
	}
	return strings.Join(references, "\n")
}

// secret returns a reference to the key of a Secret that a field names.
func (c *strimziConnector) secret(provider string, source yamlNode, field string) string {
	name, key := source.get("secretName").text(), source.get(field).text()
	if !secretName.MatchString(name) || !secretFile.MatchString(key) {
		c.err = cmp.Or(c.err, fmt.Errorf("line %d needs a secretName, and in %s the name of a key in that Secret", source.line(), field))
	}
	return "${" + provider + ":" + name + ":" + key + "}"
}
