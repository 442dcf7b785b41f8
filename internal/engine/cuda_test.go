package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVisibleGPUs(t *testing.T) {
	const table = "0, GPU-aaaa, NVIDIA H100 80GB HBM3, 81559\n1, GPU-bbbb, NVIDIA L4, 23034\n"
	big, small := GPU{"NVIDIA H100 80GB HBM3", 81559 << 20}, GPU{"NVIDIA L4", 23034 << 20}
	require.Equal(t, []GPU{big, small}, parseGPUs(table, "", false))
	require.Empty(t, parseGPUs("No devices were found\n", "", false))
	for visible, want := range map[string][]GPU{"": nil, "-1": nil, "1,0": {small, big}, "GPU-bb": {small}, "0,7,1": {big}} {
		require.Equal(t, want, parseGPUs(table, visible, true), visible)
	}
}

func TestAnUnusableGPUIsNeverPassedOverSilently(t *testing.T) {
	if CUDAPlugin() != "" {
		t.Skip("the CUDA plugin is installed")
	}
	found := GPUs
	t.Cleanup(func() { GPUs = found })
	GPUs = func() []GPU { return []GPU{{Name: "NVIDIA L4"}} }

	_, err := Open(Options{})
	require.EqualError(t, err, "cuda:0 (NVIDIA L4) needs XLA's CUDA plugin: get it with `cate doctor --install-cuda`, or pass --device cpu")
	_, err = Open(Options{Device: "cuda:1"})
	require.ErrorContains(t, err, "no GPU number 1")
}
