package kafka

import "github.com/kferry/kferry/internal/config"

// Principal is the name that ACLs know this client by, under a broker's default mapping rules.
func (c *Client) Principal() string { return "User:" + c.principal() }

// ACLPrincipal returns the principal, unless the client's rights come from an IAM policy and not from ACLs.
func (c *Client) ACLPrincipal() (principal string, ok bool) {
	login := c.settings.Security.SASL
	return c.Principal(), login.Mechanism != config.MechanismAWS && !login.OAuth.FromAWS
}
