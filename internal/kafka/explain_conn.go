package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kferry/kferry/internal/base/problem"
)

// explainConnection explains an error that is not a broker's error code.
func (c *Client) explainConnection(err error) problem.Problem {
	at, where := established, strings.Join(c.settings.Bootstrap, ",")
	if failed, ok := errors.AsType[*connError](err); ok {
		at, where = failed.stage, failed.addr
		if at == connecting && !slices.Contains(c.settings.Bootstrap, where) {
			where += " (an address from the brokers' advertised.listeners)"
		}
	} else if holds[*kgo.ErrFirstReadEOF](err) {
		at = firstRequest
	}
	if p, ok := c.explainTLS(err, at, where); ok {
		return p
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, kgo.ErrClientClosed):
		return newProblem(problem.Other, "a request to "+c.name()+" was cancelled", "try again")
	case errors.Is(err, net.ErrClosed):
		return newProblem(problem.Unreachable, "the connection to "+c.name()+" was closed", "if this lasts, look in the log of the broker at "+where)
	case isLookup:
		return newProblem(problem.Unreachable, c.name()+" has an unknown host name",
			fmt.Sprintf("check the spelling of %s, and that this machine can look it up: %s", where, lookup.Err))
	case errors.Is(err, syscall.ECONNREFUSED):
		return newProblem(problem.Unreachable, c.name()+" is unreachable: connection refused", "check that a broker is running at "+where)
	case errors.Is(err, errSpeaksHTTP):
		return newProblem(problem.Unreachable, c.name()+" answers in HTTP, so this is not a Kafka port", "use the port of a Kafka listener in place of "+where)
	case errors.Is(err, errNotKafka):
		return newProblem(problem.Unreachable, c.name()+" does not answer in Kafka's protocol", "check that "+where+" is a Kafka listener")
	case isTimeout(err):
		return newProblem(problem.Unreachable, c.name()+" did not answer in time",
			"check that a Kafka broker is running at "+where+", that it is not overloaded, and that no firewall is in the way")
	case isHangUp(err):
		return c.explainHangUp(at, where)
	case at == connecting:
		return newProblem(problem.Unreachable, c.name()+" is unreachable: "+Innermost(err).Error(), "check the address "+where+" and the network")
	default:
		return newProblem(problem.Other, "a request to "+c.name()+" failed: "+Innermost(err).Error(), "if this lasts, look in the brokers' logs")
	}
}

func (c *Client) explainHangUp(at stage, where string) problem.Problem {
	security := c.settings.Security
	if c.history.served.Load() {
		at = established
	}
	switch {
	case at == shakingHands:
		return newProblem(problem.Login, c.name()+" closed the connection during the TLS handshake",
			"if "+where+" does not use TLS, set security.protocol to PLAINTEXT or SASL_PLAINTEXT")
	case at == greeting && security.UsesTLS():
		return newProblem(problem.Login, c.name()+" closed the connection right after the TLS handshake",
			"if "+where+" wants a client certificate, set ssl.keystore.location to one that it trusts")
	case at == greeting:
		return newProblem(problem.Unreachable, c.name()+" closed the connection without answering",
			"check that "+where+" is a Kafka listener; if it uses TLS, set security.protocol to SSL or SASL_SSL")
	case at == firstRequest && !security.UsesSASL():
		return newProblem(problem.Login, c.name()+" closed the connection at the first request",
			"if "+where+" wants a SASL login, set security.protocol to SASL_PLAINTEXT or SASL_SSL, with sasl.mechanism and sasl.jaas.config")
	default:
		return newProblem(problem.Unreachable, c.name()+" closed the connection", "if this lasts, look in the log of the broker at "+where)
	}
}

func (c *Client) explainTLS(err error, at stage, where string) (p problem.Problem, ok bool) {
	wrongHost, isWrongHost := errors.AsType[x509.HostnameError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	alert, isAlert := errors.AsType[*net.OpError](err)
	isAlert = isAlert && alert.Op == "remote error"
	var cause, remedy string
	switch {
	case errors.Is(err, errSpeaksTLS):
		cause, remedy = "expects TLS, but the connection is plaintext", "set security.protocol to SSL or SASL_SSL for "+where
	case holds[tls.RecordHeaderError](err):
		cause, remedy = "does not answer in TLS", "check the port of "+where+", or set security.protocol to PLAINTEXT or SASL_PLAINTEXT"
	case isWrongHost:
		cause = "has a certificate for another host name"
		remedy = "connect by a name in it, or set ssl.endpoint.identification.algorithm to nothing to skip this check (" + wrongHost.Error() + ")"
	case holds[x509.UnknownAuthorityError](err), holds[x509.SystemRootsError](err):
		cause, remedy = "has a certificate that is not trusted", "add the authority that signed the certificate of "+where+" to ssl.truststore.location"
	case isInvalid && invalid.Reason == x509.Expired:
		cause, remedy = "has a certificate that has expired or is not valid yet", "renew the certificate of "+where+", or correct this machine's clock"
	case isAlert && (at == greeting || strings.Contains(alert.Err.Error(), "certificate")):
		cause = "wants a client certificate that it trusts (" + alert.Err.Error() + ")"
		remedy = "set ssl.keystore.location to a valid one, signed by an authority in the truststore of " + where
	case at == shakingHands && !isTimeout(err) && !isHangUp(err) && !errors.Is(err, context.Canceled):
		cause = "failed the TLS handshake (" + Innermost(err).Error() + ")"
		remedy = "compare the certificates, ssl.enabled.protocols and ssl.cipher.suites with those of " + where
	default:
		return p, false
	}
	return newProblem(problem.Login, c.name()+" "+cause, remedy), true
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

func isHangUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE},
		func(target error) bool { return errors.Is(err, target) })
}

// Innermost drops the wrappers that hold addresses, ephemeral ports and URLs.
func Innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
