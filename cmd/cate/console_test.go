package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/work"
)

func TestADownloadIsShownInMegabytes(t *testing.T) {
	c, p := newConsole(io.Discard), work.Progress{Stage: work.Downloading, Done: 12_345_678, Total: 88_249_960}
	c.progress(p)
	require.Equal(t, "downloading 12.3 MB of 88.2 MB", c.describe(p, full))
}
