// Package pki makes throwaway certificates and key stores for tests.
package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Identity is a key with its certificate, followed by those of its issuers.
type Identity struct {
	Key   *ecdsa.PrivateKey
	Chain []*x509.Certificate
}

// NewAuthority returns a root certificate authority.
func NewAuthority(name string) Identity { return Identity{}.IssueAuthority(name) }

// IssueAuthority returns an intermediate authority.
func (id Identity) IssueAuthority(name string) Identity {
	return id.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
}

// Issue returns an identity for a client, or for a server at the given names and addresses.
func (id Identity) Issue(name string, hosts ...string) Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return id.Sign(template)
}

// Sign makes an identity from a template. It is valid for a day unless the template has an end.
func (id Identity) Sign(template *x509.Certificate) Identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore = time.Now().Add(-24 * time.Hour)
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(24 * time.Hour)
	}
	issuer, issuerKey := template, key
	if id.Key != nil {
		issuer, issuerKey = id.Chain[0], id.Key
	}
	cert := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey))))
	return Identity{key, append([]*x509.Certificate{cert}, id.Chain...)}
}

// TLS returns the identity for crypto/tls.
func (id Identity) TLS() tls.Certificate {
	cert := tls.Certificate{PrivateKey: id.Key}
	for _, link := range id.Chain {
		cert.Certificate = append(cert.Certificate, link.Raw)
	}
	return cert
}

// Pool returns a pool that trusts the identity.
func (id Identity) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(id.Chain[0])
	return pool
}

// ChainPEM returns the certificates.
func (id Identity) ChainPEM() []byte {
	var out []byte
	for _, cert := range id.Chain {
		out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return out
}

// KeyPEM returns the key as PKCS#8, encrypted unless the password is empty.
func (id Identity) KeyPEM(password string) []byte {
	label := "PRIVATE KEY"
	if password != "" {
		label = "ENCRYPTED " + label
	}
	return pem.EncodeToMemory(&pem.Block{Type: label, Bytes: must(pkcs8.MarshalPrivateKey(id.Key, []byte(password), nil))})
}

// PEM returns a keystore of the unencrypted key and the chain.
func (id Identity) PEM() []byte { return append(id.KeyPEM(""), id.ChainPEM()...) }

// PKCS12 returns a keystore.
func (id Identity) PKCS12(password string) []byte {
	return must(pkcs12.Modern.Encode(id.Key, id.Chain[0], id.Chain[1:], password))
}

// TrustPKCS12 returns a truststore.
func (id Identity) TrustPKCS12(password string) []byte {
	return must(pkcs12.Modern.EncodeTrustStore(id.Chain[:1], password))
}

// JKS returns a keystore.
func (id Identity) JKS(password, keyPassword string) []byte {
	entry := keystore.PrivateKeyEntry{PrivateKey: must(x509.MarshalPKCS8PrivateKey(id.Key))}
	for _, cert := range id.Chain {
		entry.CertificateChain = append(entry.CertificateChain, keystore.Certificate{Type: "X509", Content: cert.Raw})
	}
	store := keystore.New()
	return encodeJKS(must(store, store.SetPrivateKeyEntry("key", entry, []byte(keyPassword))), password)
}

// TrustJKS returns a truststore.
func (id Identity) TrustJKS(password string) []byte {
	entry := keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X509", Content: id.Chain[0].Raw}}
	store := keystore.New()
	return encodeJKS(must(store, store.SetTrustedCertificateEntry("authority", entry)), password)
}

func encodeJKS(store keystore.KeyStore, password string) []byte {
	var out bytes.Buffer
	return must(&out, store.Store(&out, []byte(password))).Bytes()
}

// must is for calls that fail only if this package is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
