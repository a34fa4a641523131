package pump

import "testing"

func TestARequestStaysUnderHalfAMebibyteUnlessItWaitsForReplicas(t *testing.T) {
	for _, c := range []struct{ batchKiB, replicas, want int }{
		{30, 1, 16}, {215, 1, 2}, {256, 1, 1}, {4000, 1, 1},
		{30, 3, 35}, {256, 2, 4}, {4000, 3, 1},
	} {
		taken := 0
		for size := (requestSize{}); size.hasRoom(); taken++ {
			size.add(c.batchKiB<<10, c.replicas)
		}
		if taken != c.want {
			t.Errorf("%+v: the request has %d batches", c, taken)
		}
	}
}
