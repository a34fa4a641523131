package kafka

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kferry/kferry/internal/config"
)

// CheckSecurity finds the settings with which no client could log in. It opens no file and no
// connection, so it also serves on a machine that has neither the keys nor the brokers.
func CheckSecurity(settings config.Security) error {
	if settings.UsesTLS() {
		_, err := tlsVersionsAndSuites(settings.TLS)
		if err = cmp.Or(err, checkInlinePEM(settings.TLS)); err != nil {
			return err
		}
	}
	switch {
	case !settings.UsesSASL():
		return nil
	case settings.SASL.Login.Module == "":
		_, err := jaasFilePath()
		return err
	}
	return checkLogin(settings.SASL)
}

func checkInlinePEM(settings config.TLS) error {
	for _, inline := range [][2]string{
		{"ssl.truststore.certificates", settings.Certificates},
		{"ssl.keystore.key", settings.Key.Reveal()},
		{"ssl.keystore.certificate.chain", settings.Chain},
	} {
		// A reference may be filled in where the worker runs.
		key, text := inline[0], inline[1]
		if text != "" && !pemBlock.MatchString(text) && !strings.Contains(text, "${") {
			return configProblem(key+" is not whole PEM text",
				"give the text from -----BEGIN to -----END, with a backslash after each line but the last; a file's path goes in the store's location key")
		}
	}
	return nil
}

// checkLogin requires a login module that fits the mechanism, with the options that the mechanism needs.
func checkLogin(settings config.SASL) error {
	if err := checkModule(settings); err != nil {
		return err
	}
	switch login := settings.Login; {
	case settings.Mechanism == config.MechanismAWS, settings.OAuth.FromAWS:
		if (login.Option("awsRoleAccessKeyId") == "") != (login.Option("awsRoleSecretAccessKey") == "") {
			return configProblem("sasl.jaas.config has only one of awsRoleAccessKeyId and awsRoleSecretAccessKey", "set both")
		}
	case settings.OAuth.FromGoogle:
	case settings.OAuth.FromStrimzi:
		return strimziOptions(login).check()
	case settings.Mechanism == config.MechanismOAuth:
		return checkOAuth(settings)
	case settings.Mechanism == config.MechanismKerberos:
		return checkKerberos(settings)
	case login.Option("username") == "" || login.Option("password") == "":
		return configProblem(settings.Mechanism+" needs a username and a password",
			`put username="..." password="..." in sasl.jaas.config, in straight quotes`)
	}
	return nil
}

func checkModule(settings config.SASL) error {
	module := settings.Login.Module
	dot := strings.LastIndexByte(module, '.')
	// Packages are ignored, since vendors move these classes. The first two take the same options.
	mechanisms := map[string][]string{
		"PlainLoginModule":       {config.MechanismPlain, config.MechanismScram256, config.MechanismScram512},
		"ScramLoginModule":       {config.MechanismScram512, config.MechanismScram256, config.MechanismPlain},
		"OAuthBearerLoginModule": {config.MechanismOAuth},
		"Krb5LoginModule":        {config.MechanismKerberos},
		"IAMLoginModule":         {config.MechanismAWS},
	}[module[dot+1:]]
	switch {
	case mechanisms == nil && dot < 0: // a bare word is no plugin's class, so the options are all there is
		return nil
	case mechanisms == nil:
		return configProblem("sasl.jaas.config names the login module "+config.Quote(module)+", which kferry cannot run",
			"use one of the logins in docs/security.md; a config provider can fetch its password")
	case !slices.Contains(mechanisms, settings.Mechanism):
		return configProblem(fmt.Sprintf("sasl.jaas.config has %s, which cannot log in with %s", module[dot+1:], mechanismName(settings)),
			"set sasl.mechanism to the one that the brokers offer, such as "+mechanisms[0])
	}
	return nil
}

func mechanismName(settings config.SASL) string {
	if settings.Mechanism == config.MechanismKerberos {
		return "GSSAPI, the default sasl.mechanism"
	}
	return settings.Mechanism
}

func checkKerberos(settings config.SASL) error {
	switch login := settings.Login; {
	case kerberosService(settings) == "":
		return configProblem("GSSAPI, the default sasl.mechanism, needs the brokers' service name",
			"set sasl.kerberos.service.name (usually to kafka), or choose another sasl.mechanism")
	case !login.Enabled("useKeyTab") && !login.Enabled("useTicketCache"):
		return configProblem("GSSAPI has no source of credentials", `put useKeyTab=true keyTab="..." principal="...", or useTicketCache=true, in sasl.jaas.config`)
	case login.Enabled("useKeyTab") && login.Option("principal") == "":
		return configProblem("GSSAPI with a keytab needs a principal", `put principal="name@REALM" in sasl.jaas.config`)
	}
	return nil
}

func checkOAuth(settings config.SASL) error {
	if !settings.OAuth.Endpoint.IsSet() {
		_, err := newUnsecuredTokens(settings.Login)
		return err
	}
	endpoint := settings.OAuth.Endpoint.Reveal()
	if isTokenFile(settings) || strings.Contains(endpoint, "${") {
		return nil
	}
	if _, err := parseTokenEndpoint(endpointKey, endpoint); err != nil {
		return err
	}
	if id, secret := clientCredentials(settings); id == "" || secret == "" {
		return configProblem("the OAuth token endpoint needs a client id and a secret", `put clientId="..." clientSecret="..." in sasl.jaas.config`)
	}
	_, err := settings.Login.EndpointTLS()
	return err
}

// parseTokenEndpoint refuses an @ behind the host: a / or # in a password would make part of it the host, which is shown.
func parseTokenEndpoint(setting, text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" ||
		strings.Contains(address.EscapedPath()+address.RawQuery+address.Fragment, "@") {
		return nil, configProblem(setting+" is not a usable URL", "give one that starts with https://, http:// or file:, with %40 for an @ behind the host")
	}
	return address, nil
}
