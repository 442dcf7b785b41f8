package index

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/encoder"
	"cate/internal/work"
)

func TestSignaturesReadAnImageAsTheyReadAFrame(t *testing.T) {
	m, err := encoder.Open(t.Context(), "../../testdata/model.safetensors", work.Options{})
	require.NoError(t, err)
	defer m.Close()
	require.True(t, Header{Signatures: true, WholeFrames: true}.reader(m).Windows(nil).Reading.AsFrames)
	require.False(t, Header{WholeFrames: true}.reader(m).Windows(nil).Reading.AsFrames)
}
