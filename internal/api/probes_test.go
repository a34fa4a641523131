package api_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/kferry/kferry/internal/api"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/inspect/status"
)

// notJoined returns a flow that the worker has not joined, for these reasons.
func notJoined(kinds ...problem.Kind) stub {
	s := calm("A", "C", "orders")
	s.Healthy = false
	for _, kind := range kinds {
		s.Problems = append(s.Problems, status.Finding{Kind: kind})
	}
	return s
}

func TestADeadClusterLeavesAWorkerReady(t *testing.T) {
	joined := calm("A", "B", "orders")
	for name, c := range map[string]struct {
		flows []api.Flow
		code  int
	}{
		"still starting":              {[]api.Flow{notJoined()}, 503},
		"its only login is refused":   {[]api.Flow{notJoined(problem.Login)}, 503},
		"one of two logins":           {[]api.Flow{notJoined(problem.Login), joined}, 200},
		"one of two targets is dead":  {[]api.Flow{joined, notJoined(problem.Unreachable)}, 200},
		"every flow has the dead one": {[]api.Flow{notJoined(problem.Unreachable), notJoined(problem.Unreachable)}, 200},
	} {
		server := serve(t, c.flows...)
		if code, text := send(t, server.Client(), http.MethodGet, server.URL+"/readyz", nil); code != c.code {
			t.Errorf("%s: %d %s", name, code, text)
		}
	}
}

func TestAWorkerStaysReadyWhenItLosesItsGroup(t *testing.T) {
	flow := calm("A", "B", "orders")
	handler := api.NewHandler(fixed(&flow), nil, nil)
	for _, flow.Healthy = range []bool{true, false} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/readyz", nil))
		if answer.Code != http.StatusOK {
			t.Errorf("joined %t: %d", flow.Healthy, answer.Code)
		}
	}
}
