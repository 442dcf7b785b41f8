package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVisibleGPUs(t *testing.T) {
	const table = "0, GPU-aaaa, NVIDIA H100 80GB HBM3, 81559\n1, GPU-bbbb, NVIDIA L4, 23034\n"
	big, small := GPU{"NVIDIA H100 80GB HBM3", 81559 << 20}, GPU{"NVIDIA L4", 23034 << 20}
	require.Equal(t, []GPU{big, small}, parseGPUs(table, "", false))
	require.Empty(t, parseGPUs("No devices were found\n", "", false))
	cases := map[string][]GPU{"": nil, "-1": nil, "1,0": {small, big}, "GPU-bb": {small}, "0,7,1": {big}}
	for visible, want := range cases {
		require.Equal(t, want, parseGPUs(table, visible, true), visible)
	}
}

func TestAnUnusableGPUIsNeverPassedOverSilently(t *testing.T) {
	if CUDAPlugin() != "" {
		t.Skip("the CUDA plugin is installed")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	found := GPUs
	t.Cleanup(func() { GPUs = found })
	GPUs = func() []GPU { return []GPU{{Name: "NVIDIA L4"}} }

	_, err := Open(Options{})
	const advice = "get it with `cate doctor --install-cuda`, or pass --device cpu"
	require.EqualError(t, err, "cuda:0 (NVIDIA L4) needs XLA's CUDA plugin: "+advice)
	_, err = Open(Options{Device: "cuda:1"})
	require.ErrorContains(t, err, "no GPU number 1")
}

func TestAPluginThatCannotBeLoadedIsAnError(t *testing.T) {
	if os.Getenv("CATE_TEST_BROKEN_PLUGIN") != "" {
		_, err := Open(Options{Device: "cuda"})
		require.ErrorContains(t, err, "needs XLA's CUDA plugin")
		require.Equal(t, "PCI_BUS_ID", os.Getenv("CUDA_DEVICE_ORDER"))
		return
	}
	// go-xla reads its search path as the process starts, so the test needs a process of its own.
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pjrt_c_api_cuda_plugin.so"), []byte("cut short"), 0o600))
	const oneCard = "#!/bin/sh\necho 0, GPU-aaaa, NVIDIA-SMI, 1024\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(oneCard), 0o700))
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "CATE_TEST_BROKEN_PLUGIN=1", "CUDA_VISIBLE_DEVICES=0")
	child.Env = append(child.Env, "PATH="+dir, "PJRT_PLUGIN_LIBRARY_PATH="+dir, "XDG_CACHE_HOME="+dir)
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
