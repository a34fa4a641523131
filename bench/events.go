package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// eventPool is how many different events there are. It is far more than any batch holds, so that
// using them again helps no codec.
const eventPool = 100_003

// newEvents returns JSON events of about 300 bytes with random fields, the same in every run.
func newEvents() [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[random.IntN(len(choices))]
	}
	events := make([][]byte, eventPool)
	for i := range events {
		events[i] = fmt.Appendf(nil,
			`{"id":"%016x%016x","time":%d,"type":%q,"user":"user-%07d","session":"%016x","country":%q,"device":%q,`+
				`"page":"/%s/%s/%d","sku":"SKU-%06d","quantity":%d,"price":%.2f,"currency":%q,"referrer":%q,"latency_ms":%d}`,
			random.Uint64(), random.Uint64(), 1_700_000_000_000+random.Int64N(1e9),
			pick("page_view add_to_cart checkout search purchase refund"), random.IntN(1e7), random.Uint64(),
			pick("US DE FR BR IN JP GB CA"), pick("android iphone desktop tablet"),
			pick("catalog offers account basket"), pick("garden kitchen books outdoor music"), random.IntN(1e5),
			random.IntN(1e6), 1+random.IntN(9), random.Float64()*500, pick("USD EUR GBP JPY"),
			pick("newsletter search direct partner"), random.IntN(2000))
	}
	return events
}
