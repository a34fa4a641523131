package lane_test

import (
	"slices"
	"testing"

	"github.com/kferry/kferry/internal/lane"
	"github.com/kferry/kferry/internal/record/batch"
	"github.com/kferry/kferry/test/batches"
)

func TestASiftedFetchNamesEveryProducerOfTheBatchesThatItMerged(t *testing.T) {
	var sifted lane.Sifted
	for _, c := range []struct{ written, want []int64 }{
		{[]int64{0, 7, 0, batch.NoProducer, 7, 9, 0}, []int64{0, 7, 9}},
		{[]int64{9, 9 + 1<<20, 7}, []int64{9, 9 + 1<<20, 7}},
		{[]int64{batch.NoProducer, batch.NoProducer}, nil},
	} {
		fetch := batch.Fetch{End: int64(len(c.written))}
		for offset, producer := range c.written {
			spec := batches.Spec{BaseOffset: int64(offset), Stamp: batch.Stamp{Producer: producer}}
			fetch.Data = append(fetch.Data, batches.Build(spec, []batch.Record{{Offset: spec.BaseOffset}})...)
		}
		sifted.Take(fetch, batch.Filter{}, new(batch.Packer))
		named := slices.Compact(slices.Sorted(slices.Values(sifted.Producers)))
		if slices.Sort(c.want); !slices.Equal(named, c.want) || len(sifted.Producers) > len(c.want)+1 {
			t.Errorf("of %v it names %v", c.written, sifted.Producers)
		}
	}
}
