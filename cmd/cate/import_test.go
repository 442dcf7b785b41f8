package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportAndExportCommands(t *testing.T) {
	const trunk = "../../internal/exchange/testdata/export-v1.safetensors"
	dir := t.TempDir()
	imported, graph := filepath.Join(dir, "model.safetensors"), filepath.Join(dir, "model.onnx")
	for _, step := range []struct {
		args   []string
		status int
		says   string
	}{
		{
			args:   []string{"import", trunk, "-o", imported, "--json"},
			status: 0,
			says:   `"source":"pytorchvideo","inflated":false,"stated":true,"dropped":[]`,
		},
		{
			args:   []string{"import", trunk, "-o", imported, "--size", "40", "--mean", "0,0,1"},
			status: 0,
			says:   "less the mean [0 0 1], over the deviation [0.4 0.5 0.6]",
		},
		{[]string{"export", imported, "-o", graph}, 0, "features [N, 32] for clips [N, 3, 3, 40, 40]"},
		{[]string{"export", imported, "-o", filepath.Join(dir, "model.pth")}, 2, "must end in .safetensors or .onnx"},
		{[]string{"export", trunk, "-o", graph}, 1, "is not a cate model"},
		{[]string{"import", trunk, "-o", graph}, 2, "must end in .safetensors"},
		{[]string{"import", trunk, "-o", imported, "--2d"}, 1, "cannot be kept 2D"},
		{[]string{"import", graph, "-o", imported}, 1, "neither a safetensors file nor"},
	} {
		o := runCate(t, step.args...)
		require.Equal(t, step.status, o.status, o.stderr)
		require.Contains(t, o.stdout+o.stderr, step.says)
	}
	require.FileExists(t, graph)
}
