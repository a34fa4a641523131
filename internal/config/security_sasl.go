package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// The SASL mechanisms that kferry speaks.
const (
	MechanismPlain    = "PLAIN"
	MechanismScram256 = "SCRAM-SHA-256"
	MechanismScram512 = "SCRAM-SHA-512"
	MechanismOAuth    = "OAUTHBEARER"
	MechanismKerberos = "GSSAPI"
	MechanismAWS      = "AWS_MSK_IAM"
)

// SASL holds the sasl.* keys.
type SASL struct {
	Mechanism       string
	Login           JAAS // zero if sasl.jaas.config is not set
	KerberosService string
	OAuth           OAuth
}

// OAuth says where OAUTHBEARER tokens come from. The login module's options fill in what is empty.
type OAuth struct {
	FromAWS       bool   // tokens are signed with AWS credentials, for MSK
	FromGoogle    bool   // tokens come from Google's default credentials
	FromStrimzi   bool   // the login module's oauth.* options say where they come from
	Endpoint      Secret // an http, https or file URL, which may hold credentials
	ClientID      string
	ClientSecret  Secret
	Scope         string
	URLEncode     bool    // encode the id and the secret before Basic authentication
	RefreshFactor float64 // the share of a token's lifetime after which a new one is fetched
	TLS           *TLS    // for the endpoint
}

const usualRefreshFactor = 0.8

func parseSASL(in securityKeyValues) (SASL, error) {
	s := SASL{
		Mechanism:       strings.ToUpper(cmp.Or(in.text("sasl.mechanism"), MechanismKerberos)),
		KerberosService: in.text("sasl.kerberos.service.name"),
	}
	err := cmp.Or(
		in.requireChoice("sasl.mechanism", s.Mechanism,
			MechanismPlain, MechanismScram256, MechanismScram512, MechanismOAuth, MechanismKerberos, MechanismAWS),
		in.refuseCustomClass("sasl.login.class", "DefaultLogin", "KerberosLogin", "OAuthBearerRefreshingLogin"),
		in.refuseCustomClass("sasl.login.callback.handler.class", "OAuthBearerLoginCallbackHandler", awsOAuthHandler, googleHandler, strimziOAuthHandler),
		in.refuseCustomClass("sasl.client.callback.handler.class", "SaslClientCallbackHandler", "KerberosClientCallbackHandler",
			"OAuthBearerSaslClientCallbackHandler", "IAMClientCallbackHandler", awsOAuthHandler),
	)
	if err != nil {
		return SASL{}, err
	}
	if text := in.text("sasl.jaas.config"); text != "" {
		if s.Login, err = parseJAAS(text); err != nil {
			return SASL{}, securityProblem(in.place("sasl.jaas.config")+" cannot be read: "+err.Error(),
				`write it as <class> required name="value" ...; and end every line but its last with a backslash`)
		}
	}
	if s.Mechanism == MechanismOAuth {
		s.OAuth, err = parseOAuth(in)
	}
	return s, err
}

const (
	awsOAuthHandler     = "IAMOAuthBearerLoginCallbackHandler"
	googleHandler       = "com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler"
	strimziOAuthHandler = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"
)

func parseOAuth(in securityKeyValues) (OAuth, error) {
	const factorKey = "sasl.login.refresh.window.factor"
	factor, err := strconv.ParseFloat(cmp.Or(in.text(factorKey), fmt.Sprint(usualRefreshFactor)), 64)
	if inRange := factor >= 0.5 && factor <= 1; err != nil || !inRange {
		return OAuth{}, securityProblem(fmt.Sprintf("%s is %s", in.place(factorKey), Quote(in.text(factorKey))), "use a number from 0.5 to 1")
	}
	return OAuth{
		FromAWS:       strings.HasSuffix(in.text("sasl.login.callback.handler.class"), awsOAuthHandler),
		FromGoogle:    in.text("sasl.login.callback.handler.class") == googleHandler,
		FromStrimzi:   in.text("sasl.login.callback.handler.class") == strimziOAuthHandler,
		Endpoint:      in.secret("sasl.oauthbearer.token.endpoint.url"),
		ClientID:      in.text("sasl.oauthbearer.client.credentials.client.id"),
		ClientSecret:  in.secret("sasl.oauthbearer.client.credentials.client.secret"),
		Scope:         in.text("sasl.oauthbearer.scope"),
		URLEncode:     strings.EqualFold(in.text("sasl.oauthbearer.header.urlencode"), "true"),
		RefreshFactor: factor,
	}, in.refuseCustomClass("sasl.oauthbearer.jwt.retriever.class", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")
}
