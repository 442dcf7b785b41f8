package tensorboard

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWritesTheSameBytesAsTensorBoard(t *testing.T) {
	want, err := os.ReadFile("testdata/scalars.tfevents")
	require.NoError(t, err)
	var got bytes.Buffer
	start := time.Unix(1700000000, 0)
	require.NoError(t, WriteHeader(&got, start))
	require.NoError(t, WriteScalars(&got, start.Add(time.Second/2), 0, map[string]float64{"loss": 9.7}))
	scalars := map[string]float64{"τ": -1, "speed/clips": 412.5, "loss": 0}
	require.NoError(t, WriteScalars(&got, start.Add(time.Minute), 1_000_000, scalars))
	require.Equal(t, want, got.Bytes())
}
