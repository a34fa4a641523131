package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A slip can put a secret anywhere in a file: under the wrong key, behind a stray backslash, or on a
// line of its own. So the file's text is shown only where it is known to be harmless, and this file
// decides where that is. Messages give a line number for the rest.

// content is what a key's value is, as far as showing it goes.
type content int

const (
	keywordContent content = iota // a number, a class or one of a few words; the default
	nameContent                   // the user's own names or patterns, which kferry has to print
	pathContent
	secretContent // or PEM text, which often has a private key beside its certificates
)

var (
	secretKey = regexp.MustCompile(`(?i)password|passphrase|secret|jaas|keystore\.key$|endpoint\.url|certificate|user\.info|auth\.token`)
	nameKey   = regexp.MustCompile(`^((topics|groups|config\.properties)(\.exclude|\.blacklist)?|(source|target)\.cluster\.alias|replication\.policy\.separator|` +
		`transforms\..*\.(regex|replacement|headers?|predicate)|predicates\..*\.(pattern|name)|` +
		`kferry\.(rename\..*|(sync\.deletes|priority|offsets)\.topics|schemas\.(context|subjects))|client\.(id|rack)|group\.id|name|offsets?\.storage\.topic|sasl\.kerberos\.service\.name|sasl\.oauthbearer\.scope)$`)
)

// contentOf takes a key without its prefixes.
func contentOf(name string) content {
	switch {
	case nameKey.MatchString(name):
		return nameContent
	case isSecret(name):
		return secretContent
	case strings.HasSuffix(name, "store.location"):
		return pathContent
	}
	return keywordContent
}

// isSecret reports whether a key, known or not, is named like one that holds a secret.
func isSecret(key string) bool { return secretKey.MatchString(key) }

// shownValue is what check shows of a key's value. Names from a provider are shown as their reference.
func shownValue(name string, e *entry) string {
	switch kind := contentOf(name); {
	case e.line == 0:
		return e.value
	case kind == secretContent:
		return hiddenSecret
	case e.parsed, kind == keywordContent && isKeywords(e.value), kind == pathContent && isPath(e.value):
		return e.value
	case kind == nameContent, isKeywords(e.raw):
		return e.raw
	}
	return hiddenSecret
}

// keywords are the values of Kafka's keys, and what people write in their place.
const keywords = `true false yes no on off enabled disabled none null all default earliest latest smallest largest source target
	read committed uncommitted uncompressed gzip snappy lz4 zstd producer plaintext plain ssl tls mtls sasl scram sha 256 512 digest md5
	oauth oauthbearer gssapi kerberos aws msk iam http https jks jceks pkcs12 pem localhost kafka broker`

var (
	plainReference = regexp.MustCompile(`\$\{[\w-]+(:[\w./-]+){0,2}\}`)
	timeForm       = regexp.MustCompile(`^\d{4}-\d\d-\d\d[\dTZ:.+ -]*$`)
	javaName       = regexp.MustCompile(`\b([a-z]+\.([a-z][a-z0-9]*\.)+[A-Z][\w$]*|` +
		`([a-z]+\.)*[A-Z][A-Za-z0-9]*(Policy|Converter|Filter|Provider|Handler|Module|Interceptor|Connector|Factory|Router|Headers?|Field|\$Key|\$Value)|TLSv1(\.\d)?|TLS(_[A-Z0-9]+)+)\b`)
)

// isKeywords reports whether text is made of keywords, perhaps misspelt, of Java's names and of
// references, with too little else to be a password.
func isKeywords(text string) bool {
	const maxOther, maxLength = 4, 2000
	if len(text) > maxLength {
		return false
	}
	text = javaName.ReplaceAllString(plainReference.ReplaceAllString(text, " "), " ")
	other := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`.,:;/_-"'“”‘’`, r) }) {
		isNear := func(keyword string) bool { _, near := closeness(word, keyword); return near }
		if !slices.ContainsFunc(strings.Fields(keywords), isNear) {
			other += len(word)
		}
	}
	return other <= maxOther
}

// Quote quotes a value for a message if it is harmless, and gives a placeholder if not.
func Quote(value string) string {
	if before, _, commented := strings.Cut(value, "#"); commented && trim(before) != "" && isKeywords(before) {
		return quoteName(before + "# ...")
	}
	if isKeywords(value) || timeForm.MatchString(value) {
		return quoteName(value)
	}
	return hiddenSecret
}

var pathForm = regexp.MustCompile(`^["']?((/|\.\.?/|~/|[A-Za-z]:|(?i:file):|\$)[\pL\pN_ ./\\:~+${}-]*|[\pL\pN_./\\-]+\.[a-z][a-z0-9]{1,9})["']?$`)

func isPath(text string) bool { return pathForm.MatchString(trim(text)) }

// QuotePath is Quote for the path of a file that could not be read, and so may be no path at all.
func QuotePath(path string) string {
	if isPath(path) {
		return strconv.Quote(path)
	}
	return Quote(path)
}

// quoteName quotes text that is known to be harmless, such as a value that has passed refuseStraySecret.
func quoteName(text string) string {
	const maxShown = 100
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return strconv.Quote(text)
}
