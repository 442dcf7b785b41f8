package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/disk"
)

func TestDemoEndsWithAReportAndRepeats(t *testing.T) {
	args := []string{"demo", "-o", t.TempDir(), "--steps", "2", "--videos", "2"}
	first := runJSON(t, args...)
	require.InDelta(t, 12.5, first["chance"], 0)
	page, err := os.ReadFile(first["report"].(string))
	require.NoError(t, err)
	require.Contains(t, string(page), "anticlockwise")
	require.Contains(t, string(page), fmt.Sprintf(">%.1f (", first["trained"]))
	require.Contains(t, string(page), fmt.Sprintf(">%.1f (", first["untrained"]))
	trained := runJSON(t, "train", first["data"].(string), "-o", first["model"].(string))
	require.Equal(t, first["trained"], trained["top1"])
	require.Equal(t, first, runJSON(t, args...))
}

func TestDemoSparesTheUsersFiles(t *testing.T) {
	for _, name := range []string{"report.html", "labels.csv", "generated/train/right-then-up/0000.mp4"} {
		dir := t.TempDir()
		file := filepath.Join(dir, name)
		require.NoError(t, disk.WriteBytes(file, []byte("mine")))
		requireRefused(t, []string{"demo", "-o", dir, "--steps", "2", "--videos", "1"}, file)
		require.NoDirExists(t, filepath.Join(dir, "no-pretraining"))
	}
}
