package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kferry/kferry/internal/base/problem"
)

// Client is how to reach one cluster in one role.
type Client struct {
	Cluster   string   // alias in `clusters`
	Bootstrap []string // host:port
	Written   []string // the same as the file has them, perhaps with a listener's name in front
	Canonical bool     // the hosts in Bootstrap are aliases, to be replaced with the names behind them
	ID, Rack  string
	Security  Security
}

const canonicalLookup = "resolve_canonical_bootstrap_servers_only"

// role is one of a flow's clients, and the prefixes that its keys may have, the strongest first.
type role struct {
	name     string
	cluster  string
	prefixes []rolePrefix
}

type rolePrefix struct {
	text           string
	connectionOnly bool // only connection keys fan out from here
}

func (r flowReader) consumer() role { return r.role("consumer", "source", r.source, "consumer") }

// producer is the worker's, so it takes no key under the flow but its overrides. A connector's
// configuration does not name its worker's cluster, so there the target's keys stand in.
func (r flowReader) producer() role {
	p := role{"producer", r.target, r.flowPrefixes("producer.override.", false)}
	if r.connect != nil {
		p.prefixes = append(p.prefixes, r.role("", "target", r.target, "producer").prefixes...)
	} else {
		p.prefixes = append(p.prefixes, rolePrefix{r.target + ".producer.", false}, rolePrefix{r.target + ".", true}, rolePrefix{"", true})
	}
	return p
}

func (r flowReader) role(name, side, cluster, kind string) role {
	return role{name, cluster, slices.Concat(
		r.flowPrefixes(side+"."+kind+".", false),
		[]rolePrefix{{cluster + "." + kind + ".", false}, {cluster + ".", true}, {"", true}},
		r.flowPrefixes(kind+".", false),
		r.flowPrefixes(side+".cluster.", true),
	)}
}

func (r flowReader) flowPrefixes(text string, connectionOnly bool) []rolePrefix {
	var prefixes []rolePrefix
	for _, prefix := range r.connectorLevel(text) {
		prefixes = append(prefixes, rolePrefix{prefix, connectionOnly})
	}
	return prefixes
}

func (r role) spellings(name string) []string {
	connection := knownKeys().byName[name].scope == scopeConnection
	var keys []string
	for _, prefix := range r.prefixes {
		if connection || !prefix.connectionOnly {
			keys = append(keys, prefix.text+name)
		}
	}
	return keys
}

func (r flowReader) readClients(f *Flow) {
	read := func(as role) Client {
		client := r.client(as)
		if client.Bootstrap == nil {
			r.refuseNoBrokers(as)
		}
		if f.AddFlowContext {
			client.ID = f.Name() + "|" + strings.TrimPrefix(client.ID, f.Name()+"|")
		}
		return client
	}
	f.Consumer = read(r.consumer())
	f.SourceAdmin = read(r.role("source-admin", "source", r.source, "admin"))
	f.TargetAdmin = read(r.role("target-admin", "target", r.target, "admin"))
	f.Producer = read(r.producer())
}

func (r flowReader) refuseNoBrokers(as role) {
	name := as.cluster + ".bootstrap.servers"
	if r.connect != nil {
		name = "target.cluster.bootstrap.servers"
		if as.cluster == r.source {
			name = "source.cluster.bootstrap.servers"
		}
	}
	r.fail(name+" is not set"+r.nearMiss(name), "set it to host:port of one or more of the cluster's brokers")
}

func (r *reader) client(as role) Client {
	found := map[string]*entry{}
	values := map[string]string{}
	var names []string
	for _, row := range knownKeys().all {
		if row.scope != scopeConnection {
			continue
		}
		if e := r.peek(as.spellings(row.name)...); e != nil {
			found[row.name], values[row.name] = e, e.value
			names = append(names, row.name)
		}
	}
	client := Client{Cluster: as.cluster, ID: cmp.Or(trim(values["client.id"]), "kferry-"+as.name), Rack: trim(values["client.rack"])}
	if e := found["bootstrap.servers"]; e != nil {
		client.Bootstrap, client.Written = r.addresses(e)
	}
	if e := found["client.dns.lookup"]; e != nil {
		client.Canonical = r.choice(e, "use_all_dns_ips", "default", canonicalLookup) == canonicalLookup
	}
	var err error
	client.Security, err = parseSecurity(values, func(name string) string {
		if e := found[name]; e != nil {
			return e.place()
		}
		return name
	})
	if p := problem.From(err); p != nil {
		r.fail(p.Cause, p.Remedy)
	}
	for _, name := range names {
		e := found[name]
		if strings.HasPrefix(name, "ssl.") && !client.Security.UsesTLS() || strings.HasPrefix(name, "sasl.") && !client.Security.UsesSASL() {
			e.idle = "security.protocol is " + client.Security.Protocol + " for " + as.cluster
			continue
		}
		e.used = true
		r.record(as.name+".", name, e)
	}
	return client
}

func (r *reader) addresses(e *entry) (addresses, written []string) {
	for _, text := range splitList(e.value) {
		if text == "" || slices.Contains(written, text) {
			continue
		}
		address, err := ParseAddress(text)
		if strings.Contains(e.value, "@") { // a comma in the password may have split it
			err = errLoginInAddress
		}
		if err != nil {
			r.fail(e.place()+": "+err.Error(), "write host:port, with commas between brokers")
			return nil, nil
		}
		addresses, written = append(addresses, address), append(written, text)
		if len(addresses) > maxClusters {
			r.refuse(e, fmt.Sprintf("lists over %d brokers", maxClusters), "a few are enough")
			return nil, nil
		}
	}
	if addresses == nil {
		r.refuse(e, "is empty", "set it to host:port of one or more of the cluster's brokers")
	}
	e.parsed = true
	return addresses, written
}

var (
	listenerPrefix = regexp.MustCompile(`^[\w%.-]*://`)
	hostName       = regexp.MustCompile(`^[\w%.:-]+$`)
	addressForm    = regexp.MustCompile(`^([\w+]+://)?([a-z0-9.-]*:\d{1,5}/?|([a-z0-9-]+\.){2,}[a-z0-9]+)$`)

	errLoginInAddress = errors.New("an address has a login in it, which belongs in sasl.jaas.config")
)

// ParseAddress reads a broker's address as Kafka's clients do, and returns it as host:port. They
// ignore a listener's name in front, as in SSL://host:9093.
func ParseAddress(text string) (string, error) {
	if strings.Contains(text, "@") {
		return "", errLoginInAddress
	}
	bare := listenerPrefix.ReplaceAllString(text, "")
	colon := strings.LastIndexByte(bare, ':')
	var fault string
	switch {
	case strings.Contains(bare, "${"):
		fault = "has a ${...} that no provider in config.providers filled in"
	case strings.Contains(bare, "://"):
		fault = "has a scheme that Kafka does not take"
	case strings.Contains(bare, "/"):
		fault = "has a path"
	case strings.ContainsAny(bare, " \t;#\"'"):
		fault = "has a space, a quote, a semicolon or a comment in it"
	case colon < 0 || colon == len(bare)-1 || strings.HasSuffix(bare, "]"):
		fault = "has no port"
	default:
		host := strings.TrimSuffix(strings.TrimPrefix(bare[:colon], "["), "]")
		port, err := strconv.ParseUint(bare[colon+1:], 10, 16)
		switch {
		case err != nil || port == 0:
			fault = "has a port that is not a number from 1 to 65535"
		case !hostName.MatchString(host) || strings.Contains(host, ":") && net.ParseIP(strings.Split(host, "%")[0]) == nil:
			fault = "has no valid host"
		default:
			return net.JoinHostPort(host, strconv.FormatUint(port, 10)), nil
		}
	}
	if !addressForm.MatchString(text) && !isKeywords(text) {
		return "", errors.New("an address " + fault)
	}
	return "", fmt.Errorf("address %s %s", quoteName(text), fault)
}

// LoadClient reads plain client properties, such as those of --command-config. Bootstrap may be empty.
func LoadClient(path string) (Client, error) {
	entries, err := readProperties(path)
	if err != nil {
		return Client{}, refusal(fmt.Sprintf("cannot read %s: %v", path, err), "give a properties file with a Kafka client's keys")
	}
	r := newReader(path)
	r.add(entries)
	r.resolveProviders(Options{})
	client := r.client(role{"admin", "the cluster", []rolePrefix{{"", true}}})
	return client, r.err
}

func readProperties(path string) ([]*entry, error) {
	data, _, err := readLimited(path)
	if err != nil {
		return nil, err
	}
	text, err := DecodeText(data)
	if err != nil {
		return nil, err
	}
	return parseProperties(text)
}

// SameView reports whether two clients are sure to be shown the same. Only a broker knows which principal
// a certificate, a ticket or a token stands for, and each listener may map them its own way, so any
// difference in the address or the login counts.
func (c Client) SameView(other Client) bool {
	return c.Cluster == other.Cluster && slices.Equal(c.Bootstrap, other.Bootstrap) && reflect.DeepEqual(c.Security, other.Security)
}
