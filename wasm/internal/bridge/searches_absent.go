//go:build podfit_noallocator

package bridge

import (
	"encoding/json"

	"github.com/podfit/podfit/internal/kube"
)

// search has the second engine take over.
func search(string) handler {
	return func(*Bridge, json.RawMessage) (any, error) {
		kube.AllocatorMissed.Store(true)
		return nil, nil
	}
}
