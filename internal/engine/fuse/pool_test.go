package fuse

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	struck := make(chan struct{})
	require.PanicsWithError(t, "fault", func() {
		(&shared{workers: 2}).forEach(2, 1<<20, func(worker, _ int) {
			if worker == 1 {
				close(struck)
				panic(errors.New("fault"))
			}
			<-struck
		})
	})
}
