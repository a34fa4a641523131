package kafka

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

// encoding/pem needs line breaks, which PEM loses as a continued value in a properties file.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END`)

var errKeyEncryption = errors.New("its key is encrypted with neither PBES2 nor PBE-SHA1-3DES")

func parsePEM(data []byte, access storeAccess) (s store, err error) {
	for _, block := range pemBlock.FindAllSubmatch(data, -1) {
		label, body := string(block[1]), block[2]
		if label != "CERTIFICATE" && !access.wantKeys {
			continue
		}
		der, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(body), nil))
		switch {
		case bytes.Contains(body, []byte("DEK-Info:")):
			err = errKeyEncryption
		case err != nil:
			err = errDamaged
		case label == "CERTIFICATE":
			err = s.addCertificate(der)
		case label == "PRIVATE KEY":
			err = s.addKey(x509.ParsePKCS8PrivateKey(der))
		case label == "RSA PRIVATE KEY":
			err = s.addKey(x509.ParsePKCS1PrivateKey(der))
		case label == "EC PRIVATE KEY":
			err = s.addKey(x509.ParseECPrivateKey(der))
		case label == "ENCRYPTED PRIVATE KEY":
			err = s.addKey(decryptKey(der, access.keyPassword))
		}
		if err != nil {
			return s, err
		}
	}
	if access.wantKeys && len(s.keys) == 0 {
		return s, errors.New("it holds no private key")
	}
	return s, nil
}

// decryptKey opens an encrypted PKCS#8 key.
func decryptKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	var sealed struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(der, &sealed); err != nil {
		return nil, errDamaged
	}
	const pbes2, sha1TripleDES = "1.2.840.113549.1.5.13", "1.2.840.113549.1.12.1.3"
	switch sealed.Scheme.Algorithm.String() {
	case pbes2:
		key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	case sha1TripleDES:
		key, err = decryptTripleDES(sealed.Data, sealed.Scheme.Parameters.FullBytes, password)
	default:
		return nil, errKeyEncryption
	}
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

// decryptTripleDES is here because older Java reads no PBES2 keys, so Kafka users were told to make
// these, and no Go library opens them outside a PKCS12 file.
func decryptTripleDES(data, parameters []byte, password string) (crypto.PrivateKey, error) {
	var p struct {
		Salt       []byte
		Iterations int
	}
	const maxIterations = 5_000_000 // Java's limit
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || p.Iterations > maxIterations || len(data)%des.BlockSize != 0 {
		return nil, errDamaged
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derivePKCS12(forKey, password, p.Salt, p.Iterations)[:24])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, derivePKCS12(forIV, password, p.Salt, p.Iterations)[:des.BlockSize]).CryptBlocks(plain, data)
	return x509.ParsePKCS8PrivateKey(plain) // it ignores the padding
}

// derivePKCS12 gives the first 40 bytes of the derivation in RFC 7292, appendix B.2, with SHA-1.
func derivePKCS12(purpose byte, password string, salt []byte, iterations int) []byte {
	const size = sha1.BlockSize
	fillBlocks := func(b []byte) []byte { return bytes.Repeat(b, size)[:(len(b)+size-1)/size*size] }
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fillBlocks(salt), fillBlocks(wide))
	var out []byte
	for range 2 {
		sum := sha1.Sum(slices.Concat(fillBlocks([]byte{purpose}), input))
		for range iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		out = append(out, sum[:]...)
		for block := range slices.Chunk(input, size) {
			carry := 1
			for i := size - 1; i >= 0; i-- {
				carry += int(block[i]) + int(sum[i%len(sum)])
				block[i] = byte(carry)
				carry >>= 8
			}
		}
	}
	return out
}
