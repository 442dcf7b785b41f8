package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDemoEndsWithAReportAndRepeats(t *testing.T) {
	args := []string{"demo", "-o", t.TempDir(), "--steps", "2", "--videos", "2"}
	first := runJSON(t, args...)
	require.InDelta(t, 12.5, first["chance"], 0)
	page, err := os.ReadFile(first["report"].(string))
	require.NoError(t, err)
	require.Contains(t, string(page), "anticlockwise")
	require.Equal(t, first, runJSON(t, args...))
}
