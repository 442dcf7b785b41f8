package exchange

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model/modeltest"
)

func TestAnAdaptersONNXSaysWhereItsWindowsStart(t *testing.T) {
	for stride, says := range map[int]bool{1: false, 3: true} {
		var written strings.Builder
		require.NoError(t, WriteONNX(&written, modeltest.Adapter(t, 2, stride)))
		require.Equal(t, says, strings.Contains(written.String(), "start_step"))
	}
}
