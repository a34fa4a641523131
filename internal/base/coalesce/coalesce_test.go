package coalesce_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kferry/kferry/internal/base/coalesce"
)

func TestWhatArrivesDuringARoundGoesTogetherInTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope := coalesce.NewScope()
		var rounds [][]int
		proceed := make(chan struct{})
		queue := coalesce.NewQueue(scope, func(_ context.Context, inputs []int) (results []coalesce.Result[int], _ error) {
			<-proceed
			rounds = append(rounds, slices.Sorted(slices.Values(inputs)))
			for _, n := range inputs {
				results = append(results, coalesce.Result[int]{Value: n * n})
			}
			return results, nil
		})
		var callers sync.WaitGroup
		for _, n := range []int{1, 1, 2, 3, 2} {
			callers.Go(func() {
				if square, err := queue.Do(t.Context(), n); square != n*n || err != nil {
					t.Errorf("%d gave %d, %v", n, square, err)
				}
			})
			synctest.Wait()
		}
		close(proceed)
		callers.Wait()
		scope.Close()
		if want := [][]int{{1}, {1, 2, 3}}; !reflect.DeepEqual(rounds, want) {
			t.Errorf("rounds %v, want %v", rounds, want)
		}
		if _, err := queue.Do(t.Context(), 4); !errors.Is(err, context.Canceled) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestRoundsOverlapUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope := coalesce.NewScope()
		defer scope.Close()
		queue := coalesce.NewOverlapping(scope, 2, func(_ context.Context, inputs []int) ([]coalesce.Result[int], error) {
			time.Sleep(time.Second)
			return slices.Repeat([]coalesce.Result[int]{{Value: len(inputs)}}, len(inputs)), nil
		})
		type answer struct {
			company int
			after   time.Duration
		}
		want := []answer{{1, time.Second}, {1, time.Second}, {2, 2 * time.Second}, {2, 2 * time.Second}}
		for range 2 { // the second time finds every place free again
			var callers sync.WaitGroup
			began := time.Now()
			for i := range want {
				callers.Go(func() {
					company, err := queue.Do(t.Context(), i)
					if got := (answer{company, time.Since(began)}); got != want[i] || err != nil {
						t.Errorf("caller %d: %+v, %v", i, got, err)
					}
				})
				synctest.Wait()
			}
			callers.Wait()
			synctest.Wait()
		}
	})
}

func TestHedgeGoesOnToAnotherTryAndStopsAtTheLast(t *testing.T) {
	for silent, want := range map[int32]time.Duration{0: 0, 2: 2 * time.Second, 3: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			scope := coalesce.NewScope()
			defer scope.Close()
			var tries atomic.Int32
			began := time.Now()
			_, err := coalesce.Hedge(t.Context(), scope, time.Second, 3, func(context.Context) (int, error) {
				if tries.Add(1) <= silent {
					time.Sleep(time.Minute)
				}
				return 0, nil
			})
			if took := time.Since(began); took != want || err != nil || tries.Load() != min(silent+1, 3) {
				t.Errorf("with %d silent tries: %d tries, %s, %v", silent, tries.Load(), took, err)
			}
		})
	}
}
