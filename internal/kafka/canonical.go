package kafka

import (
	"context"
	"net"
	"slices"
	"strings"
)

// resolver is the part of a *net.Resolver that canonical names need.
type resolver interface {
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, addr string) ([]string, error)
}

// canonicalAddresses replaces each host with the names of the machines behind it, which are those that a KDC knows.
// A host that cannot be looked up stays, so that its error is seen when it is dialled.
func canonicalAddresses(dns resolver, addresses []string) (canonical []string) {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address) // the file's reader has checked it
		machines, _ := dns.LookupHost(ctx, host)
		if len(machines) == 0 {
			canonical = append(canonical, address)
		}
		for _, ip := range machines {
			if found := net.JoinHostPort(nameOf(ctx, dns, ip), port); !slices.Contains(canonical, found) {
				canonical = append(canonical, found)
			}
		}
	}
	return canonical
}

// nameOf believes a reverse lookup only if the name leads back to the address, as Java does.
func nameOf(ctx context.Context, dns resolver, ip string) string {
	names, _ := dns.LookupAddr(ctx, ip)
	for _, name := range names {
		name = strings.TrimSuffix(name, ".")
		if back, _ := dns.LookupHost(ctx, name); slices.Contains(back, ip) {
			return name
		}
	}
	return ip
}
