package kafka

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/kferry/kferry/internal/config"
)

var (
	errStorePassword = errors.New("the store's password is wrong or missing")
	errKeyPassword   = errors.New("the key's password is wrong or missing")
)

// store is what a keystore or truststore holds, whatever its format.
type store struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// storeAccess says how to open a store. A truststore's keys are not wanted, and are not decrypted.
type storeAccess struct {
	password, keyPassword string
	wantKeys              bool
}

// parseTruststore returns nil, which stands for the system's roots, if no truststore is set.
func parseTruststore(settings config.TLS, file []byte) (*x509.CertPool, error) {
	name := fmt.Sprintf("ssl.truststore.location %q", settings.Truststore)
	if settings.Truststore == "" {
		if settings.Certificates == "" {
			return nil, nil
		}
		name, file = "ssl.truststore.certificates", []byte(settings.Certificates)
	}
	s, err := parseStore(file, storeAccess{password: settings.TruststorePassword.Reveal()})
	if err != nil {
		return nil, storeProblem(name, "ssl.truststore.password", err)
	}
	roots := x509.NewCertPool()
	for _, cert := range s.certificates {
		roots.AddCert(cert)
	}
	return roots, nil
}

// parseKeystore returns the client's keys, each with its chain.
func parseKeystore(settings config.TLS, file []byte) ([]tls.Certificate, error) {
	name := fmt.Sprintf("ssl.keystore.location %q", settings.Keystore)
	if settings.Keystore == "" {
		if !settings.Key.IsSet() {
			return nil, nil
		}
		name, file = "ssl.keystore.key with ssl.keystore.certificate.chain", []byte(settings.Key.Reveal()+"\n"+settings.Chain)
	}
	s, err := parseStore(file, storeAccess{
		password:    settings.KeystorePassword.Reveal(),
		keyPassword: cmp.Or(settings.KeyPassword, settings.KeystorePassword).Reveal(),
		wantKeys:    true,
	})
	if err != nil {
		return nil, storeProblem(name, "ssl.keystore.password", err)
	}
	// No key at all is no error: a truststore often stands in where brokers ask for no certificate.
	var identities []tls.Certificate
	for _, key := range s.keys {
		identity, ok := s.identity(key)
		if !ok {
			return nil, configProblem(name+" has a private key that matches none of its certificates", "store the key with its own certificate")
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

func storeProblem(name, passwordSetting string, err error) error {
	remedy := "give a JKS, PKCS12 or PEM store; docs/security.md shows how to convert one"
	switch {
	case errors.Is(err, errStorePassword):
		remedy = "correct " + passwordSetting
	case errors.Is(err, errKeyPassword):
		remedy = "correct ssl.key.password"
	}
	return configProblem(fmt.Sprintf("%s cannot be used: %v", name, err), remedy)
}

// parseStore tells the format from the content, as Java does.
func parseStore(data []byte, access storeAccess) (s store, err error) {
	defer damagedOnPanic(&err)
	switch {
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		s, err = parseJKS(data, access)
	case bytes.HasPrefix(data, []byte{0xce, 0xce, 0xce, 0xce}):
		err = errors.New("it is in JCEKS format")
	case bytes.Contains(data, []byte("-----BEGIN ")):
		s, err = parsePEM(data, access)
	case bytes.HasPrefix(data, []byte{0x30}):
		s, err = parsePKCS12(data, access)
	default:
		err = errors.New("its format is unknown")
	}
	if err == nil && len(s.certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	return s, err
}

func parseJKS(data []byte, access storeAccess) (s store, err error) {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	// The password only guards a checksum, which comes last. Without one, Java skips the check.
	if err := jks.Load(bytes.NewReader(data), latin1(access.password)); err != nil {
		if !strings.Contains(err.Error(), "invalid digest") {
			return s, errDamaged
		}
		if access.password != "" {
			return s, errStorePassword
		}
	}
	for _, alias := range jks.Aliases() {
		chain, err := jksCertificates(jks, alias, access.wantKeys)
		if err != nil {
			return s, err
		}
		for _, cert := range chain {
			if err := s.addCertificate(cert.Content); err != nil {
				return s, err
			}
		}
		if access.wantKeys && jks.IsPrivateKeyEntry(alias) {
			entry, err := jks.GetPrivateKeyEntry(alias, latin1(access.keyPassword))
			if err != nil {
				return s, errKeyPassword
			}
			if err := s.addKey(x509.ParsePKCS8PrivateKey(entry.PrivateKey)); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

// jksCertificates returns an entry's certificates. Of a key's chain, a truststore trusts only the first.
func jksCertificates(jks keystore.KeyStore, alias string, wholeChain bool) ([]keystore.Certificate, error) {
	if jks.IsTrustedCertificateEntry(alias) {
		entry, err := jks.GetTrustedCertificateEntry(alias)
		return []keystore.Certificate{entry.Certificate}, err
	}
	chain, err := jks.GetPrivateKeyEntryCertificateChain(alias)
	if !wholeChain {
		chain = chain[:min(len(chain), 1)]
	}
	return chain, err
}

// latin1 encodes a password for the JKS library, which takes each byte for a character.
func latin1(password string) []byte {
	var out []byte
	for _, char := range password {
		out = append(out, byte(char))
	}
	return out
}

func parsePKCS12(data []byte, access storeAccess) (store, error) {
	if trusted, err := pkcs12.DecodeTrustStore(data, access.password); err == nil {
		return store{certificates: trusted}, nil
	}
	key, first, others, err := pkcs12.DecodeChain(data, access.password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return store{}, errStorePassword
	}
	if err != nil {
		return store{}, err
	}
	return store{certificates: append([]*x509.Certificate{first}, others...), keys: []crypto.PrivateKey{key}}, nil
}

func (s *store) addCertificate(der []byte) error {
	cert, err := x509.ParseCertificate(der)
	if err == nil {
		s.certificates = append(s.certificates, cert)
	}
	return err
}

func (s *store) addKey(key crypto.PrivateKey, err error) error {
	if err == nil {
		s.keys = append(s.keys, key)
	}
	return err
}

// identity finds a key's certificate and follows its issuers: stores hold them in any order, and
// among others that a broker would refuse as part of the chain.
func (s *store) identity(key crypto.PrivateKey) (tls.Certificate, bool) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return tls.Certificate{}, false
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	next := slices.IndexFunc(s.certificates, func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) })
	if next < 0 {
		return tls.Certificate{}, false
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: s.certificates[next]}
	for next >= 0 && len(identity.Certificate) < len(s.certificates) {
		cert := s.certificates[next]
		identity.Certificate = append(identity.Certificate, cert.Raw)
		if bytes.Equal(cert.RawSubject, cert.RawIssuer) {
			break
		}
		next = slices.IndexFunc(s.certificates, func(c *x509.Certificate) bool {
			return bytes.Equal(c.RawSubject, cert.RawIssuer) &&
				(len(cert.AuthorityKeyId) == 0 || len(c.SubjectKeyId) == 0 || bytes.Equal(c.SubjectKeyId, cert.AuthorityKeyId))
		})
	}
	return identity, true
}
