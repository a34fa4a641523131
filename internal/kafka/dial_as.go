package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// DialAs is Dial for a connection whose requests carry the client id with a suffix.
func (c *Client) DialAs(ctx context.Context, addr, suffix string) (*Conn, error) {
	conn, err := c.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	// Once it is open, a connection needs its client only to encode requests.
	conn.client = &Client{formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(cmp.Or(c.settings.ID, softwareName) + suffix))}
	conn.client.buffers.New = c.buffers.New
	return conn, nil
}
